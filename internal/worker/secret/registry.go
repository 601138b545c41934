package secret

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A value that is no longer in use is still masked. These limits bound how many such values are remembered.
const (
	maxOldValues = 4096
	maxOldBytes  = 8 << 20
)

// registry holds the values to mask. It keeps the config's values apart from the others,
// because there may be very many of them. They are prepared without the lock, which runs need.
type registry struct {
	// patterns covers every value. It is nil while there is nothing to mask.
	patterns atomic.Pointer[patterns]
	// configured is replaced under mu, after patterns.
	configured atomic.Pointer[configuredValues]

	mu sync.Mutex
	// others has the values that were found at run time, and those of earlier configs.
	others map[string]*entry
	// current has the latest value of each source. Those entries are in use, and are not forgotten.
	current map[source]*entry
	// sequence counts uses, for entry.lastUsed.
	sequence int64
}

// configuredValues are the values that are known when a config is loaded. They never change.
type configuredValues struct {
	entries  map[string]*entry
	patterns *patterns
}

// entry is one value to mask.
type entry struct {
	value      string
	protection protection
	variants   []string
	// passwords are the variants of the passwords in any URLs that the value contains.
	passwords []string
	lastUsed  int64
	// pinned entries are never forgotten.
	pinned bool
}

func newRegistry() *registry {
	r := &registry{others: map[string]*entry{}, current: map[source]*entry{}}
	r.configured.Store(new(configuredValues))
	return r
}

func newEntry(value string) *entry {
	e := &entry{value: value, variants: variants(value)}
	for _, password := range URLPasswords(value) {
		e.passwords = append(e.passwords, variants(password)...)
	}
	return e
}

func patternsOf(entries map[string]*entry) (all []pattern) {
	for _, e := range entries {
		for _, text := range e.variants {
			all = append(all, pattern{text, e.protection})
		}
		for _, text := range e.passwords {
			all = append(all, pattern{text, maskInOutput})
		}
	}
	return all
}

// setConfigured replaces the config's values. Every other value becomes an old
// one, until it is remembered again. Calls must not overlap.
func (r *registry) setConfigured(values map[source]string) {
	previous := r.configured.Load()
	next := &configuredValues{entries: make(map[string]*entry, len(values))}
	for from, value := range values {
		if !longEnough(value) {
			continue
		}
		e := cmp.Or(next.entries[value], previous.entries[value])
		if e == nil {
			e = newEntry(value)
		}
		updated := *e
		updated.protection = max(e.protection, from.protection)
		next.entries[value] = &updated
	}
	next.patterns = next.patterns.with(patternsOf(next.entries))
	var dropped []entry
	for value, e := range previous.entries {
		if next.entries[value] == nil && len(dropped) < maxOldValues {
			dropped = append(dropped, *e)
		}
	}
	r.swapConfigured(next, dropped)
}

// swapConfigured is the part of setConfigured that needs the lock.
func (r *registry) swapConfigured(next *configuredValues, dropped []entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, old := range dropped {
		if r.others[old.value] == nil {
			r.others[old.value] = &old
		}
		r.useLocked(r.others[old.value], old.protection)
	}
	r.rebuildLocked(next)
	r.configured.Store(next)
	clear(r.current)
}

// rememberOne is remember for one value. It takes no lock if the config has the value.
func (r *registry) rememberOne(from source, value string) {
	if e := r.configured.Load().entries[value]; e == nil || e.protection < from.protection {
		r.remember(map[source]string{from: value})
	}
}

// remember adds values that were found at run time. They are masked once it returns.
func (r *registry) remember(values map[source]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := false
	for from, value := range values {
		if !longEnough(value) {
			continue
		}
		e := r.others[value]
		if e == nil || e.protection < from.protection {
			changed = true
		}
		if e == nil {
			e = newEntry(value)
			r.others[value] = e
		}
		r.useLocked(e, from.protection)
		r.current[from] = e
	}
	if changed {
		r.rebuildLocked(r.configured.Load())
	}
}

// pin masks a value permanently.
func (r *registry) pin(value string) {
	r.remember(map[source]string{{protection: maskEverywhere}: value})
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.others[value]; e != nil {
		e.pinned = true
	}
}

func (r *registry) useLocked(e *entry, p protection) {
	r.sequence++
	e.lastUsed = r.sequence
	e.protection = max(e.protection, p)
}

// rebuildLocked forgets the old values that exceed the limits, and updates the patterns.
func (r *registry) rebuildLocked(configured *configuredValues) {
	old := maps.Clone(r.others)
	for _, e := range r.current {
		delete(old, e.value)
	}
	maps.DeleteFunc(old, func(_ string, e *entry) bool { return e.pinned })
	size := 0
	newestFirst := func(a, b *entry) int { return cmp.Compare(b.lastUsed, a.lastUsed) }
	for i, e := range slices.SortedFunc(maps.Values(old), newestFirst) {
		size += len(e.value)
		if i >= maxOldValues || size > maxOldBytes {
			delete(r.others, e.value)
		}
	}
	r.patterns.Store(configured.patterns.with(patternsOf(r.others)))
}
