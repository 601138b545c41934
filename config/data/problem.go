package data

import (
	"cmp"
	"slices"
	"strings"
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
	const longest = 256 // Distance is quadratic, and no name is this long.
	if len(word) > longest {
		return "", false
	}
	typed := []rune(strings.ToLower(word))
	best := -1
	least := max(1, (len(typed)+1)/3) + 1
	for i, option := range options {
		meant := []rune(strings.ToLower(option))
		if max(len(meant)-len(typed), len(typed)-len(meant)) >= least {
			continue
		}
		if d := editDistance(typed, meant); d < least && d < max(len(typed), len(meant)) {
			best = i
			least = d
		}
	}
	if best < 0 {
		return "", false
	}
	return options[best], true
}

// IsTypo reports whether word equals meant, or differs from it by one added, dropped, changed or swapped letter.
func IsTypo(word, meant string) bool {
	return max(len(word)-len(meant), len(meant)-len(word)) <= 1 && editDistance([]rune(word), []rune(meant)) <= 1
}

// editDistance counts the letters added, dropped, changed or swapped with a neighbour.
func editDistance(a, b []rune) int {
	older := make([]int, len(b)+1)
	above := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
