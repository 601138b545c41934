package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Problem is one error in a jobs file, with its position, cause and remedy.
type Problem = data.Problem

// Problems is a list of errors in a config, in file order.
type Problems []Problem

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Merge returns both lists as one, in file order and without repeats.
func (ps Problems) Merge(more Problems) Problems {
	return data.SortProblems(slices.Concat(ps, more))
}

// Err returns the list as an error, which is nil if the list is empty.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// quote formats a user's text for a message, on one line and shortened if it is long.
func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strconv.Quote(text)
}

// suggest returns "did you mean" with the option that is closest to word, or otherwise if none is close.
func suggest(word string, options []string, otherwise string) string {
	if near, ok := data.Nearest(word, options); ok {
		return didYouMean(near)
	}
	return otherwise
}

func didYouMean(option string) string { return fmt.Sprintf("did you mean %q?", option) }

// joinOr returns "a, b or c".
func joinOr(options []string) string {
	last := len(options) - 1
	if last < 1 {
		return strings.Join(options, "")
	}
	return strings.Join(options[:last], ", ") + " or " + options[last]
}
