package importer

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
)

const (
	maxDepth    = 64
	maxElements = 1_000_000
)

// element is an XML element. It records whether it was visited, so that unused elements can be reported.
type element struct {
	name     string
	line     int
	text     string
	children []*element
	// attributes holds only names, because no attribute of Quartz's format is converted.
	attributes []string
	// comments holds the comments just before the element, inside it, or after it on its last line.
	comments []string
	visited  bool
}

// readXML returns an element whose child is the file's root, or nil after an error. The decoder
// fetches nothing, and supports only the five predefined entities.
func (c *conversion) readXML(text string) *element {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") { // decode has already converted it to UTF-8.
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	file := new(element)
	err := file.decode(decoder, 0, new(maxElements))
	if errors.Is(err, io.EOF) {
		return file
	}
	line, _ := decoder.InputPos()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		line = syntax.Line
		err = errors.New(syntax.Msg)
	}
	remedy := "correct it"
	switch {
	case strings.Contains(err.Error(), "entity"):
		remedy = "write & as &amp;, and replace each custom entity with its text"
	case strings.Contains(err.Error(), "UTF-8"):
		remedy = "save the file as UTF-8, or declare its encoding"
	}
	c.reject(line, "this cannot be read as XML: "+err.Error(), remedy)
	return nil
}

// decode reads up to the element's end tag. It subtracts one from budget for each element.
func (e *element) decode(decoder *xml.Decoder, depth int, budget *int) error {
	*budget--
	if *budget < 0 {
		return errors.New("it has more than a million elements")
	}
	if depth > maxDepth {
		return fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	var text strings.Builder
	var pending []string
	childEndLine := 0 // The line on which the most recent child ended.
	for {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if _, closed := token.(xml.EndElement); closed || err != nil {
			e.text = strings.TrimSpace(text.String())
			e.comments = append(e.comments, pending...)
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.Comment:
			if line == childEndLine {
				last := e.children[len(e.children)-1]
				last.comments = append(last.comments, commentLines(last.name+": "+strings.TrimSpace(string(token)))...)
			} else {
				pending = append(pending, commentLines(string(token))...)
			}
		case xml.StartElement:
			child := &element{name: token.Name.Local, line: line, attributes: attributeNames(token), comments: pending}
			e.children = append(e.children, child)
			pending = nil
			if err := child.decode(decoder, depth+1, budget); err != nil {
				return err
			}
			childEndLine, _ = decoder.InputPos()
		}
	}
}

// all returns the children of that name.
func (e *element) all(name string) (found []*element) {
	for _, child := range e.children {
		if child.name == name {
			child.visited = true
			found = append(found, child)
		}
	}
	return found
}

// get returns the first child with one of the names, or else an empty element at e's line.
func (e *element) get(names ...string) *element {
	for _, child := range e.children {
		if slices.Contains(names, child.name) {
			child.visited = true
			return child
		}
	}
	return &element{name: names[0], line: e.line}
}

// allComments returns the comments of e and its descendants.
func (e *element) allComments() []string {
	lines := e.comments
	for _, child := range e.children {
		lines = append(lines, child.allComments()...)
	}
	return lines
}

// discard removes the content of an element that has been reported as a whole.
func (e *element) discard() {
	e.text = ""
	e.attributes = nil
	e.children = nil
}

// noteUnread adds a note for each unused part of e: attributes, text between elements, and
// elements. It then discards e's content, so that nothing is noted twice.
func (c *conversion) noteUnread(n *node, e *element) {
	for _, name := range e.attributes {
		c.note(n, e.line, "the attribute %s of <%s> has no equivalent and is left out", name, e.name)
	}
	if e.text != "" && slices.Contains(containers, e.name) {
		c.note(n, e.line, "the text directly inside <%s> is left out, because only elements belong there", e.name)
	}
	used := map[string]int{}
	for _, child := range e.children {
		line, repeated := used[child.name]
		switch {
		case child.visited:
			used[child.name] = child.line
			c.noteUnread(n, child)
		case child.text == "" && len(child.children)+len(child.attributes) == 0:
		case repeated:
			c.note(n, child.line, "this second <%s> is left out, and the one on line %d is used", child.name, line)
		default:
			c.note(n, child.line, "<%s> has no equivalent and is left out", child.name)
		}
	}
	e.discard()
}

// containers names the elements that hold other elements and no text.
var containers = []string{"job-scheduling-data", "schedule", "job", "trigger", "cron", "simple", "calendar-interval", "job-data-map", "entry"}

// attributeNames leaves out the attributes that only identify the schema.
func attributeNames(start xml.StartElement) (names []string) {
	for _, attribute := range start.Attr {
		name := attribute.Name
		if name.Space != "xmlns" && !slices.Contains([]string{"xmlns", "schemaLocation", "noNamespaceSchemaLocation", "version"}, name.Local) {
			names = append(names, name.Local)
		}
	}
	return names
}

// required reads an element that must have text.
func (c *conversion) required(parent *element, names ...string) *element {
	e := parent.get(names...)
	if e.text == "" {
		c.reject(e.line, fmt.Sprintf("this <%s> has no <%s>", parent.name, e.name), "add it")
	}
	return e
}

// integer reads a whole number within bounds, or returns otherwise if e is empty.
func (c *conversion) integer(e *element, otherwise, least, most int64) int64 {
	if e.text == "" {
		return otherwise
	}
	n, err := strconv.ParseInt(e.text, 10, 64)
	if err != nil || n < least || n > most {
		c.reject(e.line, fmt.Sprintf("%s is %.80q", e.name, e.text), fmt.Sprintf("give it a whole number from %d to %d", least, most))
		return otherwise
	}
	return n
}

func (c *conversion) boolean(e *element) bool {
	value, err := strconv.ParseBool(e.text)
	if err != nil && e.text != "" {
		c.reject(e.line, fmt.Sprintf("%s is %.80q", e.name, e.text), "give it true or false")
	}
	return value
}
