package ics

import (
	"slices"
	"strconv"
)

// series records the overrides and the cancellation of the events that share a UID.
type series struct {
	replaced  []property // The RECURRENCE-IDs of its overrides.
	cancelled bool
}

func seriesByUID(events []*component) map[string]series {
	byUID := map[string]series{}
	for _, c := range events {
		uid := c.value("UID")
		if uid == "" {
			continue
		}
		s := byUID[uid]
		if id, ok := c.first("RECURRENCE-ID"); ok {
			s.replaced = append(s.replaced, id)
		} else if c.cancelled() {
			s.cancelled = true
		}
		byUID[uid] = s
	}
	return byUID
}

func (c *component) cancelled() bool {
	return c.is("STATUS", "CANCELLED") || c.is("STATUS", "CANCELED")
}

// currentEvents returns the events of a file, except those that a later revision replaces.
func currentEvents(components []*component) []*component {
	var events []*component
	latest := map[identity]int{}
	for _, c := range components {
		if c.name != "VEVENT" {
			continue
		}
		events = append(events, c)
		for _, id := range c.identities() {
			latest[id] = max(latest[id], c.sequence())
		}
	}
	return slices.DeleteFunc(events, func(c *component) bool {
		return slices.ContainsFunc(c.identities(), func(id identity) bool { return c.sequence() < latest[id] })
	})
}

// identity is what two revisions of an event have in common. The UID is not
// enough, because some programs give one UID to all their events.
type identity struct{ uid, property, value string }

func (c *component) identities() []identity {
	uid := c.value("UID")
	if uid == "" {
		return nil
	}
	if id := c.value("RECURRENCE-ID"); id != "" {
		return []identity{{uid, "RECURRENCE-ID", id}}
	}
	var ids []identity
	for _, name := range []string{"DTSTART", "SUMMARY"} {
		if value := c.value(name); value != "" {
			ids = append(ids, identity{uid, name, value})
		}
	}
	return ids
}

func (c *component) sequence() int {
	n, _ := strconv.Atoi(c.value("SEQUENCE")) // The default is 0.
	return n
}
