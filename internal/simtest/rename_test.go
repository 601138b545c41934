package simtest

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// renamedSuffix ends the key of a job that an edit has renamed.
const renamedSuffix = "-renamed"

// firstKey is the key by which the checker knows a job. A rename must make no difference to it.
func firstKey(key string) string { return strings.TrimSuffix(key, renamedSuffix) }

// underFirstKeys returns the changes as they would be if no job had been renamed.
func underFirstKeys(changes *model.Changes) *model.Changes {
	c := *changes
	c.Runs = slices.Clone(c.Runs)
	for i := range c.Runs {
		c.Runs[i].Job = firstKey(c.Runs[i].Job)
	}
	c.Positions = slices.Clone(c.Positions)
	for i := range c.Positions {
		c.Positions[i].Job = firstKey(c.Positions[i].Job)
	}
	c.UserStates = slices.Clone(c.UserStates)
	for i := range c.UserStates {
		c.UserStates[i].Job = firstKey(c.UserStates[i].Job)
	}
	return &c
}
