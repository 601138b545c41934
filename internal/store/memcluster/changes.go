package memcluster

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// encodedChanges implements [store.EncodedChanges].
type encodedChanges model.Changes

func (c *encodedChanges) Size() int {
	return model.RecordOverhead*(1+len(c.Jobs)+len(c.Positions)+len(c.Runs)) + model.SizeOf(c.Runs)
}

// Encode copies the lists that the core reuses.
func (s *Store) Encode(changes *model.Changes) store.EncodedChanges {
	c := encodedChanges(*changes)
	c.Jobs = slices.Clone(c.Jobs)
	c.Runs = slices.Clone(c.Runs)
	c.Positions = slices.Clone(c.Positions)
	for i := range c.Positions {
		c.Positions[i] = c.Positions[i].Clone()
	}
	return &c
}

// ChangesOf returns all the changes of a decision for a Store.
func ChangesOf(d *store.Decision) *model.Changes {
	changes := model.Changes(*d.Changes.(*encodedChanges))
	changes.Outputs = slices.Concat(changes.Outputs, d.Outputs)
	return &changes
}
