package yamltree

import (
	"bytes"
	"crypto/sha256"
	"hash/crc32"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Checksum identifies a piece of text.
type Checksum [sha256.Size]byte

// Part is a series of consecutive items of a list.
type Part struct {
	Checksum Checksum
	// Line is the part's first line in the file, and Lines is its number of lines.
	Line, Lines int
	// Items and Nodes are zero if the part was skipped.
	Items []*data.Value
	Nodes int

	text []byte
}

// Splitter reads a file that has a long list, and parses that list in parts. It can skip the parts that the caller
// has read before.
type Splitter struct {
	// Key is the top-level key whose value is the list.
	Key string
	// ItemsPerPart is the average size of a part.
	ItemsPerPart uint32
	// Skip reports whether the caller does not need the items of a part.
	Skip func(Checksum) bool
}

// Read is like the function [Read], except that the document lacks the items of the skipped parts.
//
// It returns nil unless the parts are certain to mean the same as the whole file. So the list must have a dash before
// each item and no anchor or alias, and the file must have no problem. It also returns nil for a short list.
func (s Splitter) Read(name string, content []byte, budget int) (*Document, []Part) {
	text, problem := decodeText(name, content)
	if problem != nil || !isSplittable(text, budget) {
		return nil, nil
	}
	list := findList(text, s.Key)
	parts := list.split(s.ItemsPerPart)
	if len(parts) < 2 {
		return nil, nil
	}
	doc := Read(name, list.withPlaceholder(), budget)
	// The placeholder is elsewhere if the lines only look like a list, as they may in a quoted text.
	value := doc.Root.Get(s.Key)
	if len(doc.Problems) > 0 || value == nil || len(value.Items) != 1 || int(value.Items[0].Pos.Line) != list.line {
		return nil, nil
	}
	value.Items = nil
	doc.Nodes--
	for i := range parts {
		part := &parts[i]
		if s.Skip(part.Checksum) {
			continue
		}
		if !doc.readPart(name, part, budget) {
			return nil, nil
		}
		value.Items = append(value.Items, part.Items...)
	}
	return doc, parts
}

// isSplittable returns false if the text needs a repair, redefines tags, or has a character that the YAML library
// treats specially when it counts lines.
func isSplittable(text []byte, budget int) bool {
	for _, special := range []string{"%TAG", "\u0085", "\u2028", "\u2029", "\ufeff"} {
		if bytes.Contains(text, []byte(special)) {
			return false
		}
	}
	found := prescan(text, budget)
	// The missing value of an explicit key has the position of the next item, which may be in another part.
	return found.exceeded == nil && len(found.hints) == 0 && !found.hasExplicitKey
}

// readPart sets the part's items, and adds its nodes and comments to d. It returns false if the part has a problem or
// an anchor.
func (d *Document) readPart(name string, part *Part, budget int) bool {
	root, problem := parse(name, part.text)
	if problem != nil || root == nil {
		return false
	}
	b := builder{doc: &Document{}, file: name, linesBefore: part.Line - 1, budget: budget - d.Nodes, anchors: map[*yaml.Node]*subtree{}}
	list := b.build(root, 1)
	if len(b.doc.Problems) > 0 || len(b.anchors) > 0 {
		return false
	}
	part.Items = list.value.Items
	part.Nodes = list.nodes - 1 // The list itself is already counted.
	d.Nodes += part.Nodes
	if d.Comments == nil {
		d.Comments = map[*data.Value]string{}
	}
	maps.Copy(d.Comments, b.doc.Comments)
	return true
}

// blockList is the text of a list that has a dash before each item.
type blockList struct {
	file []byte
	// items has the text of each item, with the comments and blank lines that follow it.
	items [][]byte
	// start and end are offsets in the file.
	start, end int
	// line and indent locate the first dash.
	line, indent int
}

// findList finds the list below the first line that has only the key. The list has no items if there is none.
func findList(text []byte, key string) blockList {
	list := blockList{file: text}
	foundKey := false
	itemStart := 0
	number := 0
	for line := range bytes.Lines(text) {
		number++
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		content = bytes.TrimRight(content, " \n")
		hasDash := string(content) == "-" || bytes.HasPrefix(content, []byte("- "))
		switch {
		case !foundKey:
			foundKey = indent == 0 && string(content) == key+":"
		case len(content) == 0 || content[0] == '#':
		case list.items == nil && hasDash:
			list.start = list.end
			list.line = number
			list.indent = indent
			fallthrough
		case indent == list.indent && hasDash:
			itemStart = list.end
			list.items = append(list.items, nil)
		case list.items == nil || indent <= list.indent:
			return list
		}
		list.end += len(line)
		if list.items != nil {
			list.items[len(list.items)-1] = text[itemStart:list.end]
		}
	}
	return list
}

// split divides the list into parts. An item's own text decides whether a part ends with it. So adding or removing an
// item does not move the boundaries of the other parts.
func (l blockList) split(itemsPerPart uint32) (parts []Part) {
	line := l.line
	start := l.start
	end := l.start
	for i, item := range l.items {
		end += len(item)
		if crc32.ChecksumIEEE(item)%itemsPerPart != 0 && i < len(l.items)-1 {
			continue
		}
		text := l.file[start:end]
		part := Part{Checksum: sha256.Sum256(text), Line: line, Lines: bytes.Count(bytes.TrimSuffix(text, []byte("\n")), []byte("\n")) + 1, text: text}
		parts = append(parts, part)
		line += part.Lines
		start = end
	}
	return parts
}

// withPlaceholder returns the file's text with one empty item in place of the list's items. All other lines keep
// their numbers.
func (l blockList) withPlaceholder() []byte {
	lineEnds := bytes.Count(l.file[l.start:l.end], []byte("\n"))
	return slices.Concat(l.file[:l.start+l.indent], []byte("- {}"), bytes.Repeat([]byte("\n"), lineEnds), l.file[l.end:])
}
