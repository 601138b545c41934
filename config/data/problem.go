package data

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/schedule/editdistance"
)

// Problem is one error in a jobs file, with its position, cause and remedy.
type Problem struct {
	Pos           Position
	Cause, Remedy string
}

// Error returns "jobs.yaml:14:11: cause; remedy", without the parts that are empty.
func (p Problem) Error() string {
	text := p.Cause
	if p.Remedy != "" {
		text += "; " + p.Remedy
	}
	if pos := p.Pos.String(); pos != "" {
		return pos + ": " + text
	}
	return text
}

// SortProblems sorts problems in place into file order, and returns them without duplicates.
func SortProblems(problems []Problem) []Problem {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(
			cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column),
			cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Remedy, b.Remedy))
	})
	return slices.Compact(problems)
}

// Nearest returns the option that word is most likely a misspelling of, if any is close enough. If
// several are equally close, it returns the first.
func Nearest(word string, options []string) (string, bool) {
	const maxLength = 256 // Computing the distance takes quadratic time, and no name is this long.
	if len(word) > maxLength {
		return "", false
	}
	typed := []rune(strings.ToLower(word))
	best := -1
	bestDistance := max(1, (len(typed)+1)/3) + 1
	for i, option := range options {
		meant := []rune(strings.ToLower(option))
		if max(len(meant)-len(typed), len(typed)-len(meant)) >= bestDistance {
			continue
		}
		if d := editdistance.Between(typed, meant); d < bestDistance && d < max(len(typed), len(meant)) {
			best = i
			bestDistance = d
		}
	}
	if best < 0 {
		return "", false
	}
	return options[best], true
}

// IsTypo reports whether word equals meant, or differs from it by one added, dropped, changed or swapped letter.
func IsTypo(word, meant string) bool {
	return max(len(word)-len(meant), len(meant)-len(word)) <= 1 && editdistance.Between([]rune(word), []rune(meant)) <= 1
}
