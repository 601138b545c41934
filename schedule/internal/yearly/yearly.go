// Package yearly sorts, merges and caches a calendar source's periods by year, as schedule.Source requires.
package yearly

import (
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// maxCached is enough for a search over centuries, or a few years in every zone.
const maxCached = 1024

// Find returns periods in any order. They may overlap, and reach or lie outside the year.
type Find func(year int, zone *time.Location) []schedule.Period

// Cache remembers each year's periods. It is safe for concurrent use.
type Cache struct {
	find  Find
	mu    sync.RWMutex
	years map[key][]schedule.Period
}

type key struct {
	year int
	zone *time.Location
}

// New returns a cache of what find returns.
func New(find Find) *Cache {
	return &Cache{find: find, years: map[key][]schedule.Period{}}
}

// Periods returns the year's periods: sorted, merged and clipped to the year.
// Callers share the slice, and must not change it.
func (c *Cache) Periods(year int, zone *time.Location) []schedule.Period {
	c.mu.RLock()
	periods, ok := c.years[key{year, zone}]
	c.mu.RUnlock()
	if ok {
		return periods
	}
	periods = mergeAndClip(c.find(year, zone), newYear(year, zone), newYear(year+1, zone))

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.years) >= maxCached {
		clear(c.years)
	}
	c.years[key{year, zone}] = periods
	return periods
}

func newYear(year int, zone *time.Location) time.Time {
	return schedule.WallTime(year, time.January, 1, 0, 0, 0, zone)
}

func mergeAndClip(found []schedule.Period, from, until time.Time) []schedule.Period {
	slices.SortFunc(found, func(a, b schedule.Period) int { return a.From.Compare(b.From) })
	var merged []schedule.Period
	for _, p := range found {
		if p.From.Before(from) {
			p.From = from
		}
		if p.Until.After(until) {
			p.Until = until
		}
		switch last := len(merged) - 1; {
		case !p.From.Before(p.Until):
		case last < 0 || p.From.After(merged[last].Until):
			merged = append(merged, p)
		case p.Until.After(merged[last].Until):
			merged[last].Until = p.Until
		}
	}
	return slices.Clip(merged)
}
