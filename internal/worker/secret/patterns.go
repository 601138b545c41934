package secret

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// Mask replaces a secret, or several that overlap.
const Mask = "***"

const filterBits = 19

// protection says where a value must not appear. Each level includes those before it.
type protection uint8

const (
	// maskInOutput is for values that only look like secrets, such as an inherited PGPASSWORD.
	maskInOutput protection = iota
	// maskEverywhere also covers the API's replies and the notes of events.
	maskEverywhere
	// neverStore also refuses a state, trigger or file name that holds the value.
	neverStore
)

// pattern is a text to mask, of minLength bytes or more.
type pattern struct {
	text       string
	protection protection
}

// patterns finds any of a fixed set of texts, at a cost that barely depends on
// how many there are. Encoders differ in which characters they escape and how,
// so each character matches both itself and any escape sequence for it.
type patterns struct {
	sorted []pattern
	// byFirstByte holds the part of sorted that starts with each byte.
	byFirstByte [256][]pattern
	// filter is a Bloom filter of the first minLength bytes of each text.
	filter [1 << filterBits / 64]uint64
}

// with returns the union of p, which may be nil, and extra. It sorts extra. p is only
// copied, so adding a few patterns to many is fast.
func (p *patterns) with(extra []pattern) *patterns {
	if len(extra) == 0 {
		return p
	}
	slices.SortFunc(extra, func(a, b pattern) int {
		return cmp.Or(strings.Compare(a.text, b.text), cmp.Compare(b.protection, a.protection))
	})
	extra = slices.CompactFunc(extra, func(a, b pattern) bool { return a.text == b.text })
	union := new(patterns)
	var rest []pattern
	if p != nil {
		union.filter = p.filter
		rest = p.sorted
	}
	union.sorted = make([]pattern, 0, len(rest)+len(extra))
	for _, added := range extra {
		i, found := slices.BinarySearchFunc(rest, added.text, func(a pattern, text string) int { return strings.Compare(a.text, text) })
		union.sorted = append(union.sorted, rest[:i]...)
		rest = rest[i:]
		if found {
			added.protection = max(added.protection, rest[0].protection)
			rest = rest[1:]
		}
		union.sorted = append(union.sorted, added)
		h := hashStart(added.text)
		union.filter[h/64] |= 1 << (h % 64)
	}
	union.sorted = append(union.sorted, rest...)
	for b := range union.byFirstByte {
		union.byFirstByte[b] = withByteAt(union.sorted, 0, byte(b))
	}
	return union
}

func hashStart(s string) uint64 {
	_ = s[minLength-1]
	start := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 | uint64(s[4])<<32 | uint64(s[5])<<40
	return start * 0x9e3779b97f4a7c15 >> (64 - filterBits)
}

// withByteAt returns the candidates that have b at an index. The candidates
// are sorted, and are equal before that index.
func withByteAt(candidates []pattern, index int, b byte) []pattern {
	if len(candidates) > 0 && len(candidates[0].text) == index {
		candidates = candidates[1:]
	}
	from := sort.Search(len(candidates), func(i int) bool { return candidates[i].text[index] >= b })
	candidates = candidates[from:]
	to := sort.Search(len(candidates), func(i int) bool { return candidates[i].text[index] > b })
	return candidates[:to]
}

// skip returns the first index, from i on, at which a pattern may start. It
// does not rule out the last bytes of the text, which may be a pattern's start.
func (p *patterns) skip(escapes *escapeFinder, i int) int {
	text := escapes.text
	if i >= len(text) {
		return i
	}
	escape := escapes.next(i)
	for plain := text[:escape]; i+minLength <= len(plain); i++ {
		if h := hashStart(plain[i:]); p.filter[h/64]&(1<<(h%64)) != 0 {
			return i
		}
	}
	// The filter needs minLength bytes with no escape sequence among them.
	for i < escape && len(p.byFirstByte[text[i]]) == 0 {
		i++
	}
	return i
}

// match is the result of comparing the patterns with a text at one index.
type match struct {
	// end is the index after the longest match, or 0 if there is none.
	end int
	// undecided is set if more text could give a match, or a longer one.
	undecided bool
}

// cursor is a comparison in progress.
type cursor struct {
	// index is the next byte of the text.
	index int
	// candidates are the patterns whose first matched bytes agree with the text.
	candidates []pattern
	matched    int
	// literal has the kinds of escape sequence that are no longer decoded. If an encoder
	// left one such sequence unchanged, it left them all. That bounds the search.
	literal escapeKinds
}

// advance keeps the candidates that continue with b.
func (p *patterns) advance(c *cursor, b byte) {
	if c.matched == 0 {
		c.candidates = p.byFirstByte[b]
	} else {
		c.candidates = withByteAt(c.candidates, c.matched, b)
	}
	c.matched++
}

// matchAt compares text, from an index on, with the patterns that have at least the given protection.
func (p *patterns) matchAt(text string, index int, minProtection protection) match {
	return p.matchFrom(text, cursor{index: index, candidates: p.sorted}, minProtection)
}

func (p *patterns) matchFrom(text string, c cursor, minProtection protection) (m match) {
	for len(c.candidates) > 0 {
		if first := c.candidates[0]; len(first.text) == c.matched {
			if first.protection >= minProtection {
				m.end = max(m.end, c.index)
			}
			if len(c.candidates) == 1 {
				break
			}
		}
		if c.index == len(text) {
			m.undecided = true
			break
		}
		rest := text[c.index:]
		kind := escapeKindOf[rest[0]] &^ c.literal
		var buf [utf8.UTFMax]byte
		var decoded []byte
		size := 0
		if kind != 0 {
			decoded, size = unescape(buf[:0], rest)
			m.undecided = m.undecided || size == 0 && isIncompleteEscape(rest)
		}
		if size == 0 {
			p.advance(&c, rest[0])
			c.index++
			continue
		}
		// The secret itself may hold what looks like an escape sequence.
		asIs := c
		asIs.literal |= kind
		other := p.matchFrom(text, asIs, minProtection)
		m.end = max(m.end, other.end)
		m.undecided = m.undecided || other.undecided
		for _, b := range decoded {
			p.advance(&c, b)
		}
		c.index += size
	}
	return m
}

// contains reports whether text holds any pattern with at least the given protection.
func (p *patterns) contains(text string, minProtection protection) bool {
	escapes := &escapeFinder{text: text}
	for i := p.skip(escapes, 0); i+minLength <= len(text); i = p.skip(escapes, i+1) {
		if p.matchAt(text, i, minProtection).end > 0 {
			return true
		}
	}
	return false
}

// heldBack is the end of a text, which may be the start of a secret.
type heldBack struct {
	text string
	// masked is the number of its first bytes that a Mask has already replaced.
	masked int
}

// appendMasked appends text with its patterns masked. If more text will follow, it
// holds back an end that may be the start of a pattern.
func (p *patterns) appendMasked(b []byte, u heldBack, minProtection protection, more bool) ([]byte, heldBack) {
	text := u.text
	done := u.masked
	escapes := &escapeFinder{text: text}
	i := p.skip(escapes, 0)
	for ; i < len(text); i = p.skip(escapes, i+1) {
		m := p.matchAt(text, i, minProtection)
		if more && m.undecided {
			break
		}
		if m.end > 0 {
			if i >= done {
				b = append(append(b, text[done:i]...), Mask...)
			}
			done = max(done, m.end)
		}
	}
	if done < i {
		b = append(b, text[done:i]...)
		done = i
	}
	return b, heldBack{text: text[i:], masked: done - i}
}
