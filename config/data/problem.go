package data

import "strings"

// Problem is one mistake in a jobs file.
type Problem struct {
	Pos           Position
	Cause, Remedy string
}

// Error reads "jobs.yaml:14:11: cause; remedy", less the parts that are empty.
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

// Nearest returns the option that word is most likely a slip for, if any is
// close. Of equally close options it returns the first.
func Nearest(word string, options []string) (string, bool) {
	const longest = 256 // Distance is quadratic, and no name is this long.
	if len(word) > longest {
		return "", false
	}
	typed := []rune(strings.ToLower(word))
	best, least := -1, max(1, (len(typed)+1)/3)+1
	for i, option := range options {
		meant := []rune(strings.ToLower(option))
		if max(len(meant)-len(typed), len(typed)-len(meant)) >= least {
			continue
		}
		if d := editDistance(typed, meant); d < least && d < max(len(typed), len(meant)) {
			best, least = i, d
		}
	}
	if best < 0 {
		return "", false
	}
	return options[best], true
}

// IsTypo reports whether word is meant, or differs from it by one letter that is added, dropped, changed or swapped.
func IsTypo(word, meant string) bool {
	return max(len(word)-len(meant), len(meant)-len(word)) <= 1 && editDistance([]rune(word), []rune(meant)) <= 1
}

// editDistance counts the letters added, dropped, changed or swapped with a neighbour.
func editDistance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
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
