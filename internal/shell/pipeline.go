package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// PipelineUse says whether the shell that runs a script will run a pipeline.
type PipelineUse int

// The values are in order of increasing certainty, so max combines them.
const (
	NoPipeline PipelineUse = iota
	// PossiblePipeline is for a script that runs text which is known only at run
	// time: a sourced file, or the value of an expansion given to eval.
	PossiblePipeline
	HasPipeline
)

// Pipelines is like [Script.Pipelines], but skips parsing if the text cannot contain a pipeline.
func Pipelines(script string) PipelineUse {
	if !strings.Contains(script, "|") && !maySourceOrEval(script) {
		return NoPipeline
	}
	return Parse(script).Pipelines()
}

func maySourceOrEval(script string) bool {
	return slices.ContainsFunc([]string{"eval", "source", ". ", ".\t", ".\\\n"}, func(word string) bool {
		return strings.Contains(script, word)
	})
}

// Pipelines looks for pipelines anywhere in the script, except in the scripts
// that it gives to other shells. After a syntax error, any single | counts as one,
// because a shell runs the lines before the error.
func (s *Script) Pipelines() PipelineUse {
	if s.err != nil && strings.Contains(strings.ReplaceAll(s.text, "||", ""), "|") {
		return HasPipeline
	}
	if s.err != nil && maySourceOrEval(s.text) {
		return PossiblePipeline
	}
	use := NoPipeline
	for node := range syntax.Preorder(s.file) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if isPipe(node) {
				return HasPipeline
			}
		case *syntax.CallExpr:
			use = max(use, s.pipelinesRunBy(arguments(node)))
		}
	}
	return use
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

func (s *Script) pipelinesRunBy(args []string) PipelineUse {
	if len(args) < 2 {
		return NoPipeline
	}
	if args[0] == "." || args[0] == "source" {
		return PossiblePipeline
	}
	use := NoPipeline
	for _, text := range evaluated(args) {
		use = max(use, parse(text, s.depth+1).Pipelines())
		if args[0] == "eval" && strings.Contains(text, expansion) {
			use = max(use, PossiblePipeline)
		}
	}
	return use
}

// SetsPipefail reports whether the script turns pipefail on or off itself.
func (s *Script) SetsPipefail() bool {
	if !strings.Contains(s.text, "pipefail") {
		return false
	}
	for call := range nodes[*syntax.CallExpr](s.file) {
		args := arguments(call)
		if slices.Contains(args, "pipefail") && slices.Contains([]string{"set", "setopt", "shopt"}, args[0]) {
			return true
		}
	}
	return false
}

// PipesToQuietGrep reports whether a pipeline ends in grep -q, which exits without reading
// all of its input. It ignores echo and printf, whose output usually fits in the pipe.
func (s *Script) PipesToQuietGrep() bool {
	if !strings.Contains(s.text, "grep") {
		return false
	}
	for cmd := range nodes[*syntax.BinaryCmd](s.file) {
		reader, ok := cmd.Y.Cmd.(*syntax.CallExpr)
		if !isPipe(cmd) || !ok || !isQuietGrep(arguments(reader)) {
			continue
		}
		if writer, ok := cmd.X.Cmd.(*syntax.CallExpr); !ok || !isPrint(arguments(writer)) {
			return true
		}
	}
	return false
}
