// Package shell analyses shell scripts, and chooses the shell for a job that does not name one. It
// never runs a script itself.
//
// [Command] picks a shell with pipefail for a script that has a pipeline. The methods of [Script]
// find the likely mistakes that "sidereal check" warns about.
package shell

import (
	"errors"
	"iter"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxLength is Linux's limit for one argument. It also bounds the parser's recursion.
	maxLength = 128 << 10
	// maxDepth bounds how deep scripts inside scripts, such as eval's argument, are read.
	maxDepth = 8
)

// Script is a parsed script.
type Script struct {
	text string
	// file is empty if err is set.
	file *syntax.File
	err  error
	// depth is the number of scripts that enclose this one.
	depth int
}

// Parse reads text as bash does, or else as a POSIX shell does. The result is
// usable even if text has a syntax error.
func Parse(text string) *Script { return parse(text, 0) }

func parse(text string, depth int) *Script {
	s := &Script{text: text, file: &syntax.File{}, depth: depth}
	if len(text) >= maxLength || depth > maxDepth {
		s.err = errors.New("it is 128 KiB or longer, or nested too deeply")
		return s
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		var posixErr error
		file, posixErr = syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
		if posixErr != nil {
			s.err = err
			return s
		}
	}
	s.file = file
	return s
}

// Err returns the script's syntax error, or nil.
func (s *Script) Err() error { return s.err }

// HasUnclosedQuote reports whether the script ends inside quotes.
func (s *Script) HasUnclosedQuote() bool {
	problem, ok := errors.AsType[syntax.ParseError](s.err)
	return ok && problem.Incomplete && strings.Contains(problem.Text, "closing quote")
}

// FindUnquoted returns the first of chars that is outside quotes, comments and here-documents.
func (s *Script) FindUnquoted(chars string) (char rune, found bool) {
	if !strings.ContainsAny(s.text, chars) {
		return 0, false
	}
	hereDocuments := map[*syntax.Word]bool{}
	for redirect := range nodes[*syntax.Redirect](s.file) {
		hereDocuments[redirect.Hdoc] = true
	}
	for word := range nodes[*syntax.Word](s.file) {
		if hereDocuments[word] {
			continue
		}
		for _, part := range word.Parts {
			literal, ok := part.(*syntax.Lit)
			if !ok {
				continue
			}
			if i := strings.IndexAny(literal.Value, chars); i >= 0 {
				return []rune(literal.Value[i:])[0], true
			}
		}
	}
	return 0, false
}

// nodes yields each node of type T under root.
func nodes[T syntax.Node](root syntax.Node) iter.Seq[T] {
	return func(yield func(T) bool) {
		for node := range syntax.Preorder(root) {
			if match, ok := node.(T); ok && !yield(match) {
				return
			}
		}
	}
}
