package importer

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

type kind uint8

const (
	mapping kind = iota
	list
	scalar // Text, which is quoted if it must be.
	bare   // A number or a keyword of ours.
)

// node is a part of the output.
type node struct {
	kind     kind
	key      string
	value    string
	children []*node
	// comments come before it and footer after it. An empty line is a gap.
	comments, footer []string
	// spread keeps it from being written on one line.
	spread bool
	// line is where it came from, or 0.
	line int
}

// text is for a value that is not scanned for references, or that holds ours.
func text(s string) *node { return &node{kind: scalar, value: s} }

// literal is for a value in which nothing of the user's may be taken for a reference.
func literal(s string) *node {
	if refs, err := data.Refs(s); len(refs) > 0 || err != nil || strings.Contains(s, "$${") {
		s = escape(s)
	}
	return text(s)
}

func escape(s string) string { return strings.ReplaceAll(s, "${", "$${") }

func word(s string) *node  { return &node{kind: bare, value: s} }
func number(n int64) *node { return word(strconv.FormatInt(n, 10)) }

func listOf(items ...*node) *node { return &node{kind: list, children: items} }

// elapsed writes a duration in hours or less, since days would follow the wall clock.
func elapsed(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// failing is the command of a job that has a gap where its command should be.
func failing(message string) *node {
	return literal("echo '" + strings.ReplaceAll(message, "'", `'\''`) + "' >&2; exit 1")
}

func (n *node) get(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// set adds a key that n lacks, and returns its value.
func (n *node) set(key string, value *node) *node {
	value.key = key
	n.children = append(n.children, value)
	return value
}

// at returns the mapping under a key, which it adds if need be.
func (n *node) at(key string) *node {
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

// table builds a mapping in which a key's last value counts.
type table struct {
	rows  []*node
	index map[string]int
}

func (t *table) put(key string, value *node) {
	value.key = key
	if i, ok := t.index[key]; ok {
		t.rows[i] = value
		return
	}
	if t.index == nil {
		t.index = map[string]int{}
	}
	t.index[key], t.rows = len(t.rows), append(t.rows, value)
}

// addTo gives n the table as it is now, unless it is empty.
func (t *table) addTo(n *node, key string) {
	if len(t.rows) > 0 {
		n.set(key, &node{children: slices.Clone(t.rows)})
	}
}
