package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Problem is one mistake in a jobs file: where it is, its cause and its remedy.
type Problem = data.Problem

// Problems is all the mistakes in a config, in file order.
type Problems []Problem

// Error gives one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Merge returns both lists as one, in file order and without repeats.
func (ps Problems) Merge(more Problems) Problems {
	all := slices.Concat(ps, more)
	slices.SortFunc(all, func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column),
			cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Remedy, b.Remedy))
	})
	return slices.Compact(all)
}

// Err returns the list as an error, which is nil if the list is empty.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// quote shows a user's text on one line, and at a bounded length.
func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strconv.Quote(text)
}

// suggest names the option that word is a slip for, or else gives otherwise.
func suggest(word string, options []string, otherwise string) string {
	if near, ok := data.Nearest(word, options); ok {
		return didYouMean(near)
	}
	return otherwise
}

func didYouMean(option string) string { return fmt.Sprintf("did you mean %q?", option) }

// joinOr reads "a, b or c".
func joinOr(options []string) string {
	last := len(options) - 1
	if last < 1 {
		return strings.Join(options, "")
	}
	return strings.Join(options[:last], ", ") + " or " + options[last]
}
