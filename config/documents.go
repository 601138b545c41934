package config

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// Document is one document of a YAML file that is not a config.
type Document struct {
	// Root is nil if the document is empty.
	Root     *data.Value
	Comments []Comment
	// Offset is the number of lines before it, which its own lines leave out.
	Offset int
}

// Comment is one or more lines of comment, each with its #.
type Comment struct {
	// Line is that of the value that it belongs to.
	Line int
	Text string
}

var documentStart = regexp.MustCompile(`^---(\s|$)`)

// ReadDocuments reads any YAML, within the limits of a config. The text is
// UTF-8 with plain line ends. The error is the Problems of the first bad document.
func ReadDocuments(name, text string) ([]Document, error) {
	var all []Document
	budget, offset := yamltree.MaxNodes, 0
	for _, part := range splitDocuments(text) {
		doc := yamltree.Read(name, []byte(part), budget)
		if len(doc.Problems) > 0 {
			// Again in its place, so that every line named is the file's.
			return nil, Problems(yamltree.Read(name, []byte(strings.Repeat("\n", offset)+part), budget).Problems)
		}
		all = append(all, Document{Root: doc.Root, Comments: commentsIn(part), Offset: offset})
		budget, offset = budget-doc.Nodes, offset+strings.Count(part, "\n")
	}
	return all, nil
}

// splitDocuments keeps comments and directives with the document that follows them.
func splitDocuments(text string) (parts []string) {
	start, at, filled := 0, 0, false
	for line := range strings.Lines(text) {
		content := line
		if documentStart.MatchString(line) {
			content = line[len("---"):]
			if filled {
				parts, start, filled = append(parts, text[start:at]), at, false
			}
		}
		content = strings.TrimSpace(content)
		filled = filled || content != "" && content[0] != '#' && content[0] != '%'
		at += len(line)
	}
	return append(parts, text[start:])
}

// commentsIn is for text that is known to be within the limits.
func commentsIn(text string) (comments []Comment) {
	var walk func(n *yaml.Node, key string)
	walk = func(n *yaml.Node, key string) {
		add := func(prefix, text string) {
			if text != "" {
				comments = append(comments, Comment{n.Line, prefix + text})
			}
		}
		add("", n.HeadComment)
		add(key, strings.TrimPrefix(n.LineComment, "#"))
		for i, child := range n.Content {
			if n.Kind == yaml.MappingNode {
				key = "# " + n.Content[i&^1].Value + ":"
			}
			walk(child, key)
		}
		add("", n.FootComment)
	}
	// The library refuses a tab before a comment, which a config may have.
	decoder := yaml.NewDecoder(strings.NewReader(tabbedComment.ReplaceAllString(text, "$1")))
	for doc := new(yaml.Node); decoder.Decode(doc) == nil; doc = new(yaml.Node) {
		walk(doc, "#")
	}
	return comments
}

var tabbedComment = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)
