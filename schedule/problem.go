package schedule

import (
	"fmt"

	"github.com/sidereal-scheduler/sidereal/schedule/internal/words"
)

// A Problem is a mistake in a trigger or a calendar, or a warning about one.
type Problem struct {
	Key           string // the YAML key at fault; empty if no one key is
	Index         int    // the item at fault, if the key holds a list
	Cause, Remedy string
}

// Error gives "cause; remedy".
func (p Problem) Error() string { return p.Cause + "; " + p.Remedy }

// refuse makes a problem whose cause begins with the text that was typed.
func refuse(text, cause, remedy string) *Problem {
	return &Problem{Cause: words.Quote(text) + " " + cause, Remedy: remedy}
}

type problems []Problem

// add records p, unless it is nil, and reports whether all was well.
func (ps *problems) add(key string, index int, p *Problem) bool {
	if p != nil {
		*ps = append(*ps, Problem{key, index, p.Cause, p.Remedy})
	}
	return p == nil
}

func (ps *problems) addf(key, remedy, cause string, args ...any) {
	*ps = append(*ps, Problem{Key: key, Cause: fmt.Sprintf(cause, args...), Remedy: remedy})
}
