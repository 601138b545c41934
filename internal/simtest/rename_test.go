package simtest

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// renamedSuffix ends the key of a job that an edit has renamed.
const renamedSuffix = "-renamed"

// originalKey returns a job's or partition's key before any rename. The checker uses it, because a rename must not affect its checks.
func originalKey(key string) string { return strings.Replace(key, renamedSuffix, "", 1) }

// underOriginalKeys returns the changes as they would be if no job had been renamed.
func underOriginalKeys(changes *model.Changes) *model.Changes {
	c := *changes
	c.Runs = slices.Clone(c.Runs)
	for i := range c.Runs {
		c.Runs[i].Job = originalKey(c.Runs[i].Job)
	}
	c.Positions = slices.Clone(c.Positions)
	for i := range c.Positions {
		c.Positions[i].Job = originalKey(c.Positions[i].Job)
	}
	return &c
}
