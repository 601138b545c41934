package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
)

// match finds each definition's position, or nil. A position lasts as long as
// its schedule, so it must have the same one; of those, the name decides, and
// then one that no other definition names will do.
func match(defs []*config.Trigger, have []*trigger) []*trigger {
	matched := make([]*trigger, len(defs))
	if len(have) == 0 {
		return matched
	}
	free := make(map[string][]*trigger, len(have))
	for _, t := range have {
		if t.Added == nil {
			free[t.Schedule] = append(free[t.Schedule], t)
		}
	}
	pair := func(fits func(*config.Trigger, *trigger) bool) {
		for i, def := range defs {
			key := def.Schedule.Key()
			k := slices.IndexFunc(free[key], func(t *trigger) bool { return matched[i] == nil && fits(def, t) })
			if k >= 0 {
				matched[i] = free[key][k]
				free[key] = slices.Delete(free[key], k, k+1)
			}
		}
	}
	unclaimed := func(t *trigger) bool {
		return t.Name == "" || !slices.ContainsFunc(defs, func(d *config.Trigger) bool { return d.Name == t.Name })
	}
	pair(func(d *config.Trigger, t *trigger) bool {
		return d.Name == t.Name && (d.Name != "" || d.Calendar == t.Calendar && !t.removed())
	})
	pair(func(_ *config.Trigger, t *trigger) bool { return !t.removed() && unclaimed(t) })
	pair(func(d *config.Trigger, t *trigger) bool { return d.Name == t.Name && d.Calendar == t.Calendar })
	pair(func(_ *config.Trigger, t *trigger) bool { return unclaimed(t) })
	return matched
}
