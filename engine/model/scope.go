package model

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
)

// Scope lists the keys and globs of the jobs that a caller may use. An empty Scope has no limit.
type Scope []string

// Includes reports whether a job is in the scope. A listener receives the events of other jobs, so only its exact key
// includes it.
func (s Scope) Includes(key string, isListener bool) bool {
	if len(s) == 0 || slices.Contains(s, key) {
		return true
	}
	return key != "" && !isListener && slices.ContainsFunc(s, func(glob string) bool { return config.MatchGlob(glob, key) })
}
