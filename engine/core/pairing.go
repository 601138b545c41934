package core

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
)

// pairing matches new definitions with existing items, in linear time.
// The caller calls pairBy once for each rule, from the strictest to the loosest.
type pairing[Def, Old any] struct {
	defs []Def
	olds []Old
	// partner[i] is the index of the old item that is paired with defs[i], or -1.
	partner []int
	// taken[j] is true if olds[j] is paired.
	taken []bool
}

func newPairing[Def, Old any](defs []Def, olds []Old) *pairing[Def, Old] {
	return &pairing[Def, Old]{defs: defs, olds: olds, partner: slices.Repeat([]int{-1}, len(defs)), taken: make([]bool, len(olds))}
}

func (p *pairing[Def, Old]) partnerOf(i int) (old Old, found bool) {
	if p.partner[i] < 0 {
		return old, false
	}
	return p.olds[p.partner[i]], true
}

// pairBy gives each unpaired definition the first unpaired old item with the same key.
// A key function returns false for an item that this rule does not apply to.
func pairBy[Def, Old any, Key comparable](p *pairing[Def, Old], defKey func(Def) (Key, bool), oldKey func(Old) (Key, bool)) {
	if !slices.Contains(p.partner, -1) || !slices.Contains(p.taken, false) {
		return
	}
	free := map[Key][]int{}
	for i, old := range p.olds {
		if key, ok := oldKey(old); ok && !p.taken[i] {
			free[key] = append(free[key], i)
		}
	}
	for i, def := range p.defs {
		if key, ok := defKey(def); ok && p.partner[i] < 0 && len(free[key]) > 0 {
			p.partner[i] = free[key][0]
			p.taken[p.partner[i]] = true
			free[key] = free[key][1:]
		}
	}
}

// pairTriggers finds the existing trigger for each definition in the file. The two must have the same schedule, because
// a position is valid for only one schedule. A trigger with the same name is preferred. The fallback is an unnamed
// trigger, or a trigger whose name no new definition uses.
func pairTriggers(defs []*config.Trigger, existing []*trigger) *pairing[*config.Trigger, *trigger] {
	p := newPairing(defs, existing)
	if len(existing) == 0 {
		return p
	}
	type key struct{ schedule, name, calendar string }
	// identity returns the key that distinguishes a job's triggers: the schedule and the name, or for an unnamed
	// trigger the schedule and the calendar.
	identity := func(schedule, name, calendar string) key {
		if name != "" {
			calendar = ""
		}
		return key{schedule, name, calendar}
	}
	defIdentity := func(d *config.Trigger) (key, bool) { return identity(d.Schedule.Key(), d.Name, d.Calendar), true }
	defSchedule := func(d *config.Trigger) (string, bool) { return d.Schedule.Key(), true }
	names := map[string]bool{}
	for _, def := range defs {
		names[def.Name] = true
	}
	unclaimed := func(t *trigger) bool { return t.Name() == "" || !names[t.Name()] }

	// The rules are tried in this order:
	//  1. The same identity, except for removed triggers that have no name.
	//  2. The same schedule, among unclaimed triggers that are not removed.
	//  3. The same identity, among the remaining triggers.
	//  4. The same schedule, among the remaining unclaimed triggers.
	pairBy(p, defIdentity, func(t *trigger) (key, bool) {
		return identity(t.Schedule, t.Name(), t.Extra().Calendar), t.Name() != "" || !t.Removed()
	})
	pairBy(p, defSchedule, func(t *trigger) (string, bool) { return t.Schedule, unclaimed(t) && !t.Removed() })
	pairBy(p, defIdentity, func(t *trigger) (key, bool) { return identity(t.Schedule, t.Name(), t.Extra().Calendar), true })
	pairBy(p, defSchedule, func(t *trigger) (string, bool) { return t.Schedule, unclaimed(t) })
	return p
}
