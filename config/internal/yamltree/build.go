package yamltree

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

const (
	tooDeep            = "the config is nested more than 64 levels deep"
	tooDeepRemedy      = "flatten it"
	tooManyNodes       = "the config exceeds the limit of 5 million nodes, with its aliases expanded"
	tooManyNodesRemedy = "move bulk data into files that the jobs read"
)

// builder converts the YAML library's nodes to Values. An alias shares its anchor's Value, so its
// size is counted but it is never copied.
type builder struct {
	doc      *Document
	file     string
	budget   int
	repaired bool
	anchors  map[*yaml.Node]*subtree // nil while the anchor is being built.
	stopped  bool
	// linesBefore is the number of lines that precede the parsed text in its file.
	linesBefore int
}

type subtree struct {
	value         *data.Value
	nodes, height int
}

// build converts n, which is nested inside depth lists and maps.
func (b *builder) build(n *yaml.Node, depth int) subtree {
	if n.Kind == yaml.AliasNode {
		return b.alias(n, depth)
	}
	if n.Anchor != "" {
		b.anchors[n] = nil
	}
	before := b.doc.Nodes
	tree := subtree{value: &data.Value{Pos: b.position(n)}}
	if n.Kind != yaml.ScalarNode {
		tree.height = 1
	}
	b.count(n, 1, depth+tree.height)
	b.checkTag(n)

	children := make([]*data.Value, 0, len(n.Content))
	for i := 0; i < len(n.Content) && !b.stopped; i++ {
		child := b.build(n.Content[i], depth+1)
		children = append(children, child.value)
		tree.height = max(tree.height, child.height+1)
		n.Content[i] = nil // Free the node, so that both trees are never in memory in full.
	}
	switch {
	case b.stopped:
	case n.Kind == yaml.SequenceNode:
		tree.value.Kind = data.List
		tree.value.Items = children
	case n.Kind == yaml.MappingNode:
		tree.value.Kind = data.Map
		tree.value.Fields = b.fields(children)
	default:
		b.scalar(n, tree.value)
	}
	tree.nodes = b.doc.Nodes - before
	if n.Anchor != "" {
		b.anchors[n] = new(tree)
	}
	return tree
}

func (b *builder) alias(n *yaml.Node, depth int) subtree {
	tree, known := b.anchors[n.Alias]
	if tree == nil {
		cause := fmt.Sprintf("the alias *%s is inside its own anchor", n.Value)
		if !known {
			cause = fmt.Sprintf("the anchor of *%s is in another document", n.Value)
		}
		b.stop(n, cause, "replace the alias with its value")
		return subtree{}
	}
	b.count(n, tree.nodes, depth+tree.height)
	return *tree
}

func (b *builder) count(n *yaml.Node, nodes, depth int) {
	b.doc.Nodes += nodes
	switch {
	case b.doc.Nodes > b.budget:
		b.stop(n, tooManyNodes, tooManyNodesRemedy)
	case depth > MaxDepth:
		b.stop(n, tooDeep, tooDeepRemedy)
	}
}

func (b *builder) stop(n *yaml.Node, cause, remedy string) {
	b.report(b.position(n), cause, remedy)
	b.stopped = true
}

func (b *builder) report(pos data.Position, cause, remedy string) {
	b.doc.addProblem(data.Problem{Pos: pos, Cause: cause, Remedy: remedy})
}

func (b *builder) position(n *yaml.Node) data.Position {
	return data.At(b.file, b.linesBefore+n.Line, n.Column)
}

func (b *builder) checkTag(n *yaml.Node) {
	if n.Style&yaml.TaggedStyle == 0 {
		return
	}
	switch n.Tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!seq", "!!map", "!!merge":
	default:
		b.report(b.position(n), "a value that starts with ! is a YAML tag, which has no meaning here",
			"remove it, or put the value in quotes if it is text")
	}
}

func (b *builder) scalar(n *yaml.Node, v *data.Value) {
	v.Text = n.Value
	if b.repaired && n.Style == 0 {
		v.Text = restoreReserved(v.Text)
	}
	switch {
	case n.Tag == "!!null":
		v.Kind = data.Null
	case n.Tag == "!!str" && n.Style != 0:
		v.Kind = data.Quoted
	default:
		v.Kind = data.Plain
	}
	if c := n.LineComment; v.Kind == data.Plain && len(c) > 1 && c[1] >= '1' && c[1] <= '5' {
		if b.doc.Comments == nil {
			b.doc.Comments = map[*data.Value]string{}
		}
		b.doc.Comments[v] = c
	}
}

// fields pairs up a map's keys and values. The map's own keys override merged ones, and an earlier
// merge overrides a later one.
func (b *builder) fields(pairs []*data.Value) []data.Field {
	set := fieldSet{fields: make([]data.Field, 0, len(pairs)/2)}
	var merges []*data.Value
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Kind == data.List || key.Kind == data.Map:
			b.report(key.Pos, "a key must be text, not a list or a map", "if this is text with brackets in it, put it in quotes")
		case key.Kind == data.Plain && key.Text == "<<" && value.Kind == data.List:
			merges = append(merges, value.Items...)
		case key.Kind == data.Plain && key.Text == "<<":
			merges = append(merges, value)
		default:
			if first := set.add(data.Field{Key: key.Text, Pos: key.Pos, Value: value}); first != nil {
				b.report(key.Pos, fmt.Sprintf("the key %q is already set on line %d", key.Text, first.Pos.Line), "remove one of the two")
			}
		}
	}
	for _, merged := range merges {
		if merged.Kind != data.Map {
			b.report(merged.Pos, "<< can only merge maps, and this is not a map", "give it the alias of a map, as in <<: *common")
		}
		for _, f := range merged.Fields {
			set.add(f)
		}
	}
	return set.fields
}

// fieldSet holds a map's fields. It builds an index only for a large map.
type fieldSet struct {
	fields []data.Field
	index  map[string]int
}

// add adds f, or returns the field that has its key already.
func (s *fieldSet) add(f data.Field) *data.Field {
	const maxUnindexed = 16
	if len(s.fields) < maxUnindexed {
		if i := slices.IndexFunc(s.fields, func(g data.Field) bool { return g.Key == f.Key }); i >= 0 {
			return &s.fields[i]
		}
	} else {
		if s.index == nil {
			s.index = make(map[string]int, cap(s.fields))
		}
		for i := len(s.index); i < len(s.fields); i++ {
			s.index[s.fields[i].Key] = i
		}
		if i, ok := s.index[f.Key]; ok {
			return &s.fields[i]
		}
	}
	s.fields = append(s.fields, f)
	return nil
}
