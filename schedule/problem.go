package schedule

import (
	"fmt"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// A Problem is an error in a trigger or a calendar, or a warning about one.
type Problem struct {
	Key           string // the YAML key that has the problem, or empty if no single key does
	Index         int    // the item that has the problem, if the key holds a list
	Cause, Remedy string
}

// Error returns "cause; remedy".
func (p Problem) Error() string { return p.Cause + "; " + p.Remedy }

// invalid returns a problem whose cause starts with the quoted text.
func invalid(text, cause, remedy string) *Problem {
	return &Problem{Cause: words.Quote(text) + " " + cause, Remedy: remedy}
}

type problems []Problem

// add records p if it is not nil. It reports whether p was nil.
func (ps *problems) add(key string, index int, p *Problem) bool {
	if p != nil {
		*ps = append(*ps, Problem{key, index, p.Cause, p.Remedy})
	}
	return p == nil
}

func (ps *problems) addf(key, remedy, cause string, args ...any) {
	*ps = append(*ps, Problem{Key: key, Cause: fmt.Sprintf(cause, args...), Remedy: remedy})
}
