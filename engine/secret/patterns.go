package secret

import (
	"slices"
	"strings"
)

// Mask stands in for a secret, or for several that overlap.
const Mask = "***"

const filterBits = 19

// patterns finds any of a fixed set of texts, each minLength bytes or more, at
// a cost that barely depends on how many there are.
type patterns struct {
	sorted []string
	// filter has a bit set for the first minLength bytes of each text.
	filter [1 << filterBits / 64]uint64
}

func newPatterns(texts []string) *patterns {
	slices.Sort(texts)
	p := &patterns{sorted: slices.Compact(texts)}
	for _, text := range p.sorted {
		h := hashStart(text)
		p.filter[h/64] |= 1 << (h % 64)
	}
	return p
}

func hashStart(s string) uint64 {
	_ = s[minLength-1]
	start := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40
	return start * 0x9e3779b97f4a7c15 >> (64 - filterBits)
}

// skip returns the first place, from i on, that the filter cannot rule out.
func (p *patterns) skip(text string, i int) int {
	for ; i+minLength <= len(text); i++ {
		if h := hashStart(text[i:]); p.filter[h/64]&(1<<(h%64)) != 0 {
			break
		}
	}
	return i
}

// longest is the length of the longest pattern that text starts with, or 0.
func (p *patterns) longest(text string) int {
	for len(text) >= minLength {
		i, found := slices.BinarySearch(p.sorted, text)
		if found {
			return len(text)
		}
		if i == 0 {
			break
		}
		// Any pattern that text starts with, the one sorted before it starts with too.
		before, shared := p.sorted[i-1], 0
		if strings.HasPrefix(text, before) {
			return len(before)
		}
		for before[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return 0
}

// begins reports whether more bytes after text could complete a pattern.
func (p *patterns) begins(text string) bool {
	i, found := slices.BinarySearch(p.sorted, text)
	if found {
		i++
	}
	return i < len(p.sorted) && strings.HasPrefix(p.sorted[i], text)
}

// contains reports whether text holds any pattern.
func (p *patterns) contains(text string) bool {
	for i := p.skip(text, 0); i+minLength <= len(text); i = p.skip(text, i+1) {
		if p.longest(text[i:]) > 0 {
			return true
		}
	}
	return false
}

// unfinished is the end of a text that cannot be judged yet.
type unfinished struct {
	text string
	// masked counts its first bytes that a Mask already stands for.
	masked int
}

// appendMasked appends text with its patterns masked. If more is to follow, it
// holds back an end that may be the start of one.
func (p *patterns) appendMasked(b []byte, u unfinished, more bool) ([]byte, unfinished) {
	text, done := u.text, u.masked
	i := p.skip(text, 0)
	for ; i < len(text); i = p.skip(text, i+1) {
		if more && p.begins(text[i:]) {
			break
		}
		if n := p.longest(text[i:]); n > 0 {
			if i >= done {
				b = append(append(b, text[done:i]...), Mask...)
			}
			done = max(done, i+n)
		}
	}
	if done < i {
		b, done = append(b, text[done:i]...), i
	}
	return b, unfinished{text: text[i:], masked: done - i}
}
