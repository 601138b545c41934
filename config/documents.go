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
	// Offset is the number of lines before the document. Add it to get a line number in the file.
	Offset int
}

// Comment is one or more lines of comment, each with its #.
type Comment struct {
	// Line is the line of the value that the comment belongs to.
	Line int
	Text string
}

var documentStart = regexp.MustCompile(`^---(\s|$)`)

// ReadDocuments reads a YAML file of any kind, with the same size limits as a config. The text
// must be UTF-8 with LF line ends. The error is the [Problems] of the first invalid document.
func ReadDocuments(name, text string) ([]Document, error) {
	var all []Document
	budget := yamltree.MaxNodes
	offset := 0
	for _, part := range splitDocuments(text) {
		doc := yamltree.Read(name, []byte(part), budget)
		if len(doc.Problems) > 0 {
			// Parse it again at its real offset, so that the messages have the file's line numbers.
			return nil, Problems(yamltree.Read(name, []byte(strings.Repeat("\n", offset)+part), budget).Problems)
		}
		all = append(all, Document{Root: doc.Root, Comments: commentsIn(part), Offset: offset})
		budget -= doc.Nodes
		offset += strings.Count(part, "\n")
	}
	return all, nil
}

// splitDocuments keeps comments and directives with the document that follows them.
func splitDocuments(text string) (parts []string) {
	start := 0
	at := 0
	hasContent := false
	for line := range strings.Lines(text) {
		content := line
		if documentStart.MatchString(line) {
			content = line[len("---"):]
			if hasContent {
				parts = append(parts, text[start:at])
				start = at
				hasContent = false
			}
		}
		content = strings.TrimSpace(content)
		hasContent = hasContent || content != "" && content[0] != '#' && content[0] != '%'
		at += len(line)
	}
	return append(parts, text[start:])
}

// commentsIn lists the comments in text, which must already be known to be within the size limits.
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
	// The YAML library rejects a tab before a comment, which is valid.
	decoder := yaml.NewDecoder(strings.NewReader(tabbedComment.ReplaceAllString(text, "$1")))
	for doc := new(yaml.Node); decoder.Decode(doc) == nil; doc = new(yaml.Node) {
		walk(doc, "#")
	}
	return comments
}

var tabbedComment = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)
