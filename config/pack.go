package config

import (
	"strings"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// packer copies the values and strings that jobs keep into blocks of memory that hold nothing else. The originals lie
// between the other nodes of the YAML tree. Go does not move objects, so keeping the originals would keep most of the
// tree's memory pages in use.
//
// A nil packer copies nothing.
type packer struct {
	values       block[data.Value]
	items        block[*data.Value]
	fields       block[data.Field]
	digests      block[atomic.Uint64]
	keyPositions block[keyPosition]
	texts        strings.Builder
	// copies has the copy of each value, so that shared values stay shared. keys has the copy of each map key.
	copies map[*data.Value]*data.Value
	keys   map[string]string
}

const (
	// itemsPerBlock leaves room for the allocator's header within a size class.
	itemsPerBlock = 127
	bytesPerBlock = 4096
)

// block is the unused rest of an array.
type block[T any] []T

// take returns n zero items.
func (b *block[T]) take(n int) []T {
	if len(*b) < n {
		*b = make([]T, max(n, itemsPerBlock))
	}
	taken := (*b)[:n:n]
	*b = (*b)[n:]
	return taken
}

// clone is like slices.Clone, but takes the memory from the block.
func (b *block[T]) clone(items []T) []T {
	if len(items) == 0 {
		return items
	}
	cloned := b.take(len(items))
	copy(cloned, items)
	return cloned
}

func newPacker() *packer {
	return &packer{copies: map[*data.Value]*data.Value{}, keys: map[string]string{}}
}

// job packs the data and the text of a job and its triggers.
func (p *packer) job(j *Job) {
	if p == nil {
		return
	}
	j.acceptedBy = &p.digests.take(1)[0]
	j.Description = p.text(j.Description)
	j.Ping = p.text(j.Ping)
	j.Data = p.value(j.Data)
	for _, t := range j.Triggers {
		t.Name = p.text(t.Name)
		t.keyPositions = p.keyPositions.clone(t.keyPositions)
		t.Own = p.value(t.Own)
		t.Data = p.value(t.Data)
	}
	for _, t := range j.RequestTriggers() {
		t.Own = p.value(t.Own)
		t.Data = p.value(t.Data)
	}
}

// text does not copy a long string, which many YAML aliases may share.
func (p *packer) text(s string) string {
	if p == nil || s == "" || len(s) > maxUncachedSize {
		return s
	}
	if p.texts.Cap()-p.texts.Len() < len(s) {
		p.texts.Reset()
		p.texts.Grow(bytesPerBlock)
	}
	start := p.texts.Len()
	p.texts.WriteString(s)
	return p.texts.String()[start:]
}

func (p *packer) key(s string) string {
	packed, known := p.keys[s]
	if !known {
		packed = p.text(s)
		p.keys[s] = packed
	}
	return packed
}

func (p *packer) value(v *data.Value) *data.Value {
	if v == nil {
		return nil
	}
	if packed := p.copies[v]; packed != nil {
		return packed
	}
	packed := &p.values.take(1)[0]
	*packed = *v
	p.copies[v] = packed
	packed.Text = p.text(v.Text)
	packed.Items = p.items.clone(v.Items)
	for i, item := range v.Items {
		packed.Items[i] = p.value(item)
	}
	packed.Fields = p.fields.clone(v.Fields)
	for i, f := range v.Fields {
		packed.Fields[i] = data.Field{Key: p.key(f.Key), Pos: f.Pos, Value: p.value(f.Value)}
	}
	return packed
}
