package secret

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Of the values that no reference has any longer, the newest this many are remembered.
const (
	maxOldValues = 4096
	maxOldBytes  = 8 << 20
)

// memory holds the values to mask, present and past.
type memory struct {
	// patterns is nil while there is nothing to mask.
	patterns atomic.Pointer[patterns]

	mu      sync.Mutex
	values  map[string]*remembered
	current map[source]*remembered
	clock   int64
}

type remembered struct {
	value      string
	protection protection
	spellings  []string
	// passwords are the spellings of the passwords in any URLs that the value holds.
	passwords []string
	lastSeen  int64
	// pinned is set if no reload can tell that the value is out of use.
	pinned bool
}

func newRemembered(value string) *remembered {
	r := &remembered{value: value, spellings: spellings(value)}
	for _, password := range URLPasswords(value) {
		r.passwords = append(r.passwords, spellings(password)...)
	}
	return r
}

// remember returns once the values are being masked.
func (m *memory) remember(values map[source]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values, m.current = map[string]*remembered{}, map[source]*remembered{}
	}
	grown := false
	for from, value := range values {
		if !longEnough(value) {
			continue
		}
		r := m.values[value]
		if r == nil {
			r = newRemembered(value)
			m.values[value] = r
			grown = true
		}
		if from.protection > r.protection {
			r.protection = from.protection
			grown = true
		}
		m.clock++
		r.lastSeen, m.current[from] = m.clock, r
	}
	if !grown {
		return
	}
	m.forgetOldest()
	var all []pattern
	for _, r := range m.values {
		for _, text := range r.spellings {
			all = append(all, pattern{text, r.protection})
		}
		for _, text := range r.passwords {
			all = append(all, pattern{text, maskInOutput})
		}
	}
	m.patterns.Store(newPatterns(all))
}

// pin has a value masked for good.
func (m *memory) pin(value string) {
	m.remember(map[source]string{{protection: maskEverywhere}: value})
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.values[value]; r != nil {
		r.pinned = true
	}
}

// retire makes every value an old one, until it is seen again.
func (m *memory) retire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.current)
}

func (m *memory) forgetOldest() {
	old := maps.Clone(m.values)
	for _, r := range m.current {
		delete(old, r.value)
	}
	maps.DeleteFunc(old, func(_ string, r *remembered) bool { return r.pinned })
	size := 0
	newestFirst := func(a, b *remembered) int { return cmp.Compare(b.lastSeen, a.lastSeen) }
	for i, r := range slices.SortedFunc(maps.Values(old), newestFirst) {
		size += len(r.value)
		if i >= maxOldValues || size > maxOldBytes {
			delete(m.values, r.value)
		}
	}
}
