// Package yamltree reads YAML into a tree of data.Values, with aliases and
// merge keys resolved, within the limits of a config.
package yamltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// The limits of a config, with its aliases expanded.
const (
	MaxDepth = 64
	MaxNodes = 5_000_000
)

// MaxProblems is the number of problems after which checking stops.
const MaxProblems = 1000

// Document is one parsed file.
type Document struct {
	// Root is nil if the file is empty or could not be read to its end.
	Root *data.Value
	// Nodes is the size of Root with its aliases expanded.
	Nodes    int
	Problems []data.Problem
	// Guessed marks the lines whose indentation was guessed. Further errors on those lines should not be reported.
	Guessed map[int]bool
	// Comments holds each comment like "#3" that ends an unquoted value.
	Comments map[*data.Value]string
}

// Read parses content, which may expand to at most budget nodes. name is used in positions. Read
// continues after the syntax errors that it can repair, so that it finds later errors too.
func Read(name string, content []byte, budget int) *Document {
	doc := &Document{}
	text, problem := decodeText(name, content)
	if problem != nil {
		return doc.addProblem(*problem)
	}
	found := prescan(text, budget)
	if found.exceeded != nil {
		return doc.addProblem(found.exceeded.problem(newLocator(name, text)))
	}

	var root *yaml.Node
	if !slices.ContainsFunc(found.hints, syntaxHint.isMisreadSilently) {
		root, problem = parse(name, text)
	}
	repaired := root == nil && len(found.hints) > 0
	if repaired {
		root, problem = doc.parseRepaired(name, text, found.hints)
	}
	if problem != nil {
		doc.addProblem(*problem)
	}
	if root != nil {
		b := builder{doc: doc, file: name, budget: budget, repaired: repaired, anchors: map[*yaml.Node]*subtree{}}
		if tree := b.build(root, 0); !b.stopped {
			doc.Root = tree.value
		}
	}
	return doc
}

func (d *Document) addProblem(p data.Problem) *Document {
	if len(d.Problems) < MaxProblems {
		d.Problems = append(d.Problems, p)
	}
	return d
}

// parse returns the one document in text, or nil if there is none.
func parse(name string, text []byte) (root *yaml.Node, problem *data.Problem) {
	defer func() {
		if r := recover(); r != nil {
			root = nil
			problem = &data.Problem{
				Pos:    data.Position{File: name},
				Cause:  fmt.Sprintf("this cannot be read as YAML (%v)", r),
				Remedy: "undo the last edit",
			}
		}
	}()
	dec := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxProblem(name, dec, err)
		case doc.Content[0].Tag == "!!null" && doc.Content[0].Value == "":
			// Ignore an empty document, such as after a stray ---.
		case root == nil:
			root = doc.Content[0]
		default:
			return root, &data.Problem{
				Pos:    data.At(name, doc.Line, doc.Column),
				Cause:  "a second YAML document starts here",
				Remedy: "join the two, or make them two files in a folder",
			}
		}
	}
}
