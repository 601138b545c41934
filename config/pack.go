package config

import (
	"strings"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// packer copies the values and strings that jobs keep into arenas that hold nothing else. The originals lie
// between the other nodes of the YAML tree. Go does not move objects, so keeping the originals would keep most of the
// tree's memory pages in use.
//
// A nil packer copies nothing.
type packer struct {
	values       arena[data.Value]
	items        arena[*data.Value]
	fields       arena[data.Field]
	digests      arena[atomic.Uint64]
	keyPositions arena[keyPosition]
	texts        strings.Builder
	// copies has the copy of each value, so that shared values stay shared. keys has the copy of each map key.
	copies map[*data.Value]*data.Value
	keys   map[string]string
	// jobs is the number of jobs packed so far.
	jobs int
}

const (
	// itemsPerBlock leaves room for the allocator's header within a size class.
	itemsPerBlock = 127
	bytesPerBlock = 4096
	// jobsPerBatch is the number of jobs after which the packer starts new blocks.
	jobsPerBatch = 512
)

// arena allocates items from blocks of at least itemsPerBlock items. Its value is the unused rest of the current block.
// The garbage collector frees a block only when none of its items is in use.
type arena[T any] []T

// take returns n zero items.
func (a *arena[T]) take(n int) []T {
	if len(*a) < n {
		*a = make([]T, max(n, itemsPerBlock))
	}
	taken := (*a)[:n:n]
	*a = (*a)[n:]
	return taken
}

// clone is like slices.Clone, but takes the memory from the arena.
func (a *arena[T]) clone(items []T) []T {
	if len(items) == 0 {
		return items
	}
	cloned := a.take(len(items))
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
	if p.jobs%jobsPerBatch == 0 {
		p.startNewBlocks()
	}
	p.jobs++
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

// startNewBlocks limits the memory that one job keeps in use after a reload has replaced the others. Blocks of values,
// items and fields point to each other, so without this the blocks of all jobs would be reachable from any one of them.
func (p *packer) startNewBlocks() {
	p.values = nil
	p.items = nil
	p.fields = nil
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
