package show

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Colour is an ANSI escape code.
type Colour string

// The colours. Plain is none.
const (
	Plain  Colour = ""
	Bold   Colour = "\x1b[1m"
	Red    Colour = "\x1b[31m"
	Green  Colour = "\x1b[32m"
	Yellow Colour = "\x1b[33m"
)

// Paint wraps text in the colour's escape codes.
func (c Colour) Paint(text string) string {
	if c == Plain {
		return text
	}
	return string(c) + text + "\x1b[0m"
}

// Table aligns rows of users' text. A column that is empty in every row is left out.
type Table struct {
	coloured bool
	rows     []row // The first row is the headings.
	widths   []int // The widest cell of each column, ignoring the headings.
}

type row struct {
	colour Colour
	cells  []string
}

// NewTable starts a table.
func NewTable(coloured bool, headings ...string) *Table {
	return &Table{coloured: coloured, rows: []row{{Bold, headings}}, widths: make([]int, len(headings))}
}

// Add appends a row, which has a cell for each heading.
func (t *Table) Add(colour Colour, cells ...string) {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(Text(cell), "\t", `\t`)
		t.widths[i] = max(t.widths[i], Width(cells[i]))
	}
	t.rows = append(t.rows, row{colour, cells})
}

// Print writes the table, or nothing if it has no rows.
func (t *Table) Print(w *bufio.Writer) {
	if len(t.rows) == 1 {
		return
	}
	for _, r := range t.rows {
		var line strings.Builder
		for i, cell := range r.cells {
			if t.widths[i] > 0 {
				line.WriteString(Pad(cell, max(t.widths[i], len(t.rows[0].cells[i]))) + "  ")
			}
		}
		text := strings.TrimRight(line.String(), " ")
		if t.coloured {
			text = r.colour.Paint(text)
		}
		fmt.Fprintln(w, text)
	}
}

// Pad appends spaces to s until it is the given number of columns wide.
func Pad(s string, columns int) string { return s + strings.Repeat(" ", max(columns-Width(s), 0)) }

// Width returns the number of terminal columns that s occupies.
func Width(s string) (columns int) {
	if isPrintableASCII(s) {
		return len(s)
	}
	for _, r := range s {
		kind := width.LookupRune(r).Kind()
		switch {
		case r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf): // These have no width.
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
