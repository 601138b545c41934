package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expansion replaces each part of a word that is known only at run time. It is
// an ordinary character to the parser.
const expansion = "\uFFFC"

// arguments returns a command's name and arguments with their quotes removed.
func arguments(call *syntax.CallExpr) []string {
	args := make([]string, len(call.Args))
	for i, word := range call.Args {
		args[i] = unquote(word.Parts, false)
	}
	for len(args) > 1 && (args[0] == "command" || args[0] == "builtin") && !strings.HasPrefix(args[1], "-") {
		args = args[1:]
	}
	return args
}

func unquote(parts []syntax.WordPart, inDoubleQuotes bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(part.Value, inDoubleQuotes))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquote(part.Parts, true))
		default:
			text.WriteString(expansion)
		}
	}
	return text.String()
}

// unescape removes the backslashes that the parser leaves in a literal.
func unescape(literal string, inDoubleQuotes bool) string {
	if !strings.Contains(literal, `\`) {
		return literal
	}
	var text strings.Builder
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!inDoubleQuotes || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		}
		text.WriteByte(literal[i])
	}
	return text.String()
}

// hasOption reports whether a command has the one-letter option, alone or among others.
func hasOption(args []string, letter string) bool {
	return slices.ContainsFunc(args[1:], func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, letter)
	})
}

func isQuietGrep(args []string) bool {
	return len(args) > 0 && path.Base(args[0]) == "grep" && (hasOption(args, "q") || slices.Contains(args, "--quiet"))
}

func isPrint(args []string) bool { return len(args) > 0 && (args[0] == "echo" || args[0] == "printf") }

// evaluated returns the arguments that the current shell will run as scripts.
func evaluated(args []string) []string {
	if len(args) < 2 {
		return nil
	}
	switch args[0] {
	case "eval":
		return []string{strings.Join(args[1:], " ")}
	case "trap", "alias":
		return args[1:]
	}
	return nil
}

// Invocation is a shell that is started with a script as an argument.
type Invocation struct {
	Options
	// Name is the shell's name, without its folder or version.
	Name   string
	Script *Script
}

// HasKnownSyntax is false for a shell whose extensions the parser may reject.
func (i Invocation) HasKnownSyntax() bool {
	return i.Name != "zsh" && !strings.HasSuffix(i.Name, "ksh")
}

// FindInvocation finds a shell with a -c option in a program's arguments. The
// shell may follow another program, such as sudo or env.
func FindInvocation(args []string) (Invocation, bool) { return findInvocation(args, 0) }

func findInvocation(args []string, depth int) (Invocation, bool) {
	i := slices.IndexFunc(args, func(arg string) bool { return Name(arg) != "" })
	if i < 0 {
		return Invocation{}, false
	}
	var options Options
	operands := options.Read(args[i+1:])
	if !options.Command || len(operands) == 0 {
		return Invocation{}, false
	}
	return Invocation{Options: options, Name: Name(args[i]), Script: parse(operands[0], depth)}, true
}

// Invocations lists the shells that the script starts with a script of their own.
func (s *Script) Invocations() []Invocation {
	if !strings.Contains(s.text, "sh") { // Every shell's name contains "sh".
		return nil
	}
	var found []Invocation
	for call := range nodes[*syntax.CallExpr](s.file) {
		if invocation, ok := findInvocation(arguments(call), s.depth+1); ok {
			found = append(found, invocation)
		}
	}
	return found
}
