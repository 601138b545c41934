package importer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

type kind uint8

const (
	mapping kind = iota
	list
	scalar // Text, which is quoted if it must be.
	bare   // A number or a keyword, which is never quoted.
)

// node is a part of the output.
type node struct {
	kind     kind
	key      string
	value    string
	children []*node
	// comments are written before the node, and footer after it. An empty string is a blank line.
	comments, footer []string
	// multiline keeps it from being written on one line.
	multiline bool
	// line is the node's line in the source, or 0.
	line int
}

// text returns a scalar in which references are not escaped.
func text(s string) *node { return &node{kind: scalar, value: s} }

// literal returns a scalar in which anything that looks like a reference is escaped.
func literal(s string) *node {
	if refs, err := data.Refs(s); len(refs) > 0 || err != nil || strings.Contains(s, "$${") || strings.Contains(s, "${var") {
		s = escape(s)
	}
	return text(s)
}

// template alternates between literal text and references, such as env:NAME. It starts and ends with text.
type template []string

func (t template) node() *node {
	if len(t) == 1 {
		return literal(t[0])
	}
	var b strings.Builder
	for i, part := range t {
		switch trimmed := strings.TrimRight(part, "$"); {
		case i%2 == 1:
			b.WriteString("${" + part + "}")
		case trimmed != part && i < len(t)-1:
			// A $ directly before a reference would escape it, so write the $ as the default of an unset variable.
			b.WriteString(escape(trimmed) + "${env:SIDEREAL_UNSET:-" + part[len(trimmed):] + "}")
		default:
			b.WriteString(escape(part))
		}
	}
	return text(b.String())
}

func escape(s string) string { return strings.ReplaceAll(s, "${", "$${") }

func bareWord(s string) *node { return &node{kind: bare, value: s} }
func number(n int64) *node    { return bareWord(strconv.FormatInt(n, 10)) }

func listOf(items ...*node) *node { return &node{kind: list, children: items} }

// literals returns a list of literal texts.
func literals(texts ...string) *node {
	all := listOf()
	for _, s := range texts {
		all.children = append(all.children, literal(s))
	}
	return all
}

// formatDuration uses hours or smaller units, because "every" would read days as calendar days.
func formatDuration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// failingCommand returns a placeholder command that prints the message and fails.
func failingCommand(message string) *node {
	return literal("echo " + shellQuote(message) + " >&2; exit 1")
}

var plainInShell = lazyRegexp(`^[\w@%+=:,./-]+$`)

// shellQuote returns shell code for one word with that text.
func shellQuote(word string) string {
	if plainInShell().MatchString(word) {
		return word
	}
	return shell.SingleQuote(word)
}

func (n *node) get(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// set adds a key that n does not have yet, and returns its value.
func (n *node) set(key string, value *node) *node {
	value.key = key
	n.children = append(n.children, value)
	return value
}

// ensure returns the mapping under a key, and adds it if it is missing.
func (n *node) ensure(key string) *node {
	if child := n.get(key); child != nil {
		return child
	}
	return n.set(key, new(node))
}

func (n *node) comment(lines ...string) { n.comments = append(n.comments, lines...) }

func (n *node) equal(other *node) bool {
	return other != nil && n.kind == other.kind && n.key == other.key && n.value == other.value &&
		slices.Equal(n.comments, other.comments) && slices.EqualFunc(n.children, other.children, (*node).equal)
}

// orderedMap builds a mapping. Setting a key again replaces its value and keeps its position.
type orderedMap struct {
	rows  []*node
	index map[string]int
}

func (t *orderedMap) put(key string, value *node) {
	value.key = key
	if i, ok := t.index[key]; ok {
		t.rows[i] = value
		return
	}
	if t.index == nil {
		t.index = map[string]int{}
	}
	t.index[key] = len(t.rows)
	t.rows = append(t.rows, value)
}

// addTo adds a copy of the map to n under key, unless the map is empty.
func (t *orderedMap) addTo(n *node, key string) {
	if len(t.rows) > 0 {
		n.set(key, &node{children: slices.Clone(t.rows)})
	}
}
