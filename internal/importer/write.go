package importer

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// maxLineWidth is the preferred maximum width of an output line.
const maxLineWidth = 100

// writer formats nodes as YAML.
type writer struct {
	bytes.Buffer
	// origins has the source's line for each line written.
	origins    []int
	sourceLine int
}

func write(top *node) *writer {
	w := new(writer)
	w.comments("", top.comments)
	if len(top.comments) > 0 {
		w.blankLine()
	}
	for _, section := range top.children {
		if section.key == "jobs" || section.key == "listeners" {
			w.blankLine()
		}
		w.field("", "", section)
	}
	if len(top.footer) > 0 {
		w.blankLine()
		w.comments("", top.footer)
	}
	return w
}

func (w *writer) origin(line int) int {
	if line < 1 || line > len(w.origins) {
		return 0
	}
	return w.origins[line-1]
}

func (w *writer) line(text string) {
	w.WriteString(text + "\n")
	w.origins = append(w.origins, w.sourceLine)
}

// blankLine writes an empty line, unless the output is empty or ends with one or with the key of a list.
func (w *writer) blankLine() {
	endsWith := func(suffix string) bool { return bytes.HasSuffix(w.Bytes(), []byte(suffix)) }
	if w.Len() > 0 && !slices.ContainsFunc([]string{"\n\n", "jobs:\n", "listeners:\n"}, endsWith) {
		w.line("")
	}
}

func (w *writer) comments(indent string, lines []string) {
	for _, line := range lines {
		if line == "" {
			w.blankLine()
			continue
		}
		if line[0] != '#' {
			line = "# " + line
		}
		// YAML has more line breaks than \n, and any would end the comment.
		w.line(indent + strings.TrimSpace(strings.Map(func(r rune) rune {
			if unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) {
				return r
			}
			return ' '
		}, line)))
	}
}

// field writes a key of a mapping. Its line starts with lead, which is as wide as indent.
func (w *writer) field(lead, indent string, n *node) {
	w.comments(indent, n.comments)
	w.value(lead+quote(n.key, true)+":", indent+"  ", n)
}

// value writes n after head. If it does not fit on that line, it continues on the next lines, at indent.
func (w *writer) value(head, indent string, n *node) {
	if n.line > 0 {
		w.sourceLine = n.line
	}
	if n.kind == scalar {
		w.scalar(head, indent, n.value)
		return
	}
	if short, ok := flow(n); ok && (len(head)+len(short) < maxLineWidth || len(n.children) == 0) {
		w.line(head + " " + short)
		return
	}
	lead := indent
	if n.kind == mapping && strings.HasSuffix(head, "-") && len(n.children[0].comments) == 0 {
		lead = head + " "
	} else {
		w.line(head)
	}
	for _, child := range n.children {
		if n.kind == mapping {
			w.field(lead, indent, child)
			lead = indent
			continue
		}
		if n.multiline {
			w.blankLine()
		}
		w.comments(indent, child.comments)
		w.value(indent+"-", indent+"  ", child)
	}
}

// scalar writes a string. It uses a block scalar for several lines, if that preserves the text exactly.
func (w *writer) scalar(head, indent, s string) {
	body, ended := strings.CutSuffix(s, "\n")
	if !strings.Contains(body, "\n") || body != strings.TrimSpace(body) || !printable(strings.ReplaceAll(body, "\n", "")) {
		w.line(head + " " + quote(s, false))
		return
	}
	if ended {
		w.line(head + " |")
	} else {
		w.line(head + " |-")
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			line = indent + line
		}
		w.line(line)
	}
}

// flow formats n in flow style, on one line. It returns false if n has comments or needs several lines.
func flow(n *node) (string, bool) {
	switch {
	case n.kind == bare:
		return n.value, true
	case n.kind == scalar:
		return quote(n.value, true), !strings.Contains(strings.TrimSuffix(n.value, "\n"), "\n")
	case n.multiline && len(n.children) > 0:
		return "", false
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		var ok bool
		parts[i], ok = flow(child)
		if !ok || len(child.comments) > 0 {
			return "", false
		}
		if n.kind == mapping {
			parts[i] = quote(child.key, true) + ": " + parts[i]
		}
	}
	if n.kind == list {
		return "[" + strings.Join(parts, ", ") + "]", true
	}
	return "{" + strings.Join(parts, ", ") + "}", true
}

var (
	plainInFlow  = lazyRegexp(`^([A-Za-z_/]|\./|--?[A-Za-z])([\w./@=+ -]*[\w./@=+-])?$`)
	plainInBlock = lazyRegexp(`^([A-Za-z_/$]|\./|--?[A-Za-z])([ -~]*[!-9;-~])?$`)
)

// quote returns s as a YAML scalar that every parser reads as that string.
func quote(s string, inFlow bool) string {
	plain := plainInFlow().MatchString(s) ||
		!inFlow && plainInBlock().MatchString(s) && !strings.Contains(s, ": ") && !strings.Contains(s, " #")
	switch keywords := []string{"true", "false", "yes", "no", "on", "off", "y", "n", "null"}; {
	case plain && !slices.Contains(keywords, strings.ToLower(s)):
		return s
	case printable(s) && strings.ContainsAny(s, `"\`):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return strconv.Quote(s) // YAML has all of Go's escapes.
}

func printable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// wrapComment wraps a sentence into comment lines.
func wrapComment(sentence string) (lines []string) {
	line := "#"
	for word := range strings.FieldsSeq(sentence) {
		if len(line)+len(word) > maxLineWidth-8 && line != "#" {
			lines = append(lines, line)
			line = "#"
		}
		line += " " + word
	}
	return append(lines, line)
}

// commentLines turns each line of text into a comment line.
func commentLines(text string) (lines []string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, "# "+strings.TrimSpace(line))
	}
	return lines
}
