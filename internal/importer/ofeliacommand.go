package importer

import (
	"strings"

	"github.com/gobs/args" // Ofelia splits its commands with this package.
)

var shellSyntax = lazyRegexp(`^(&&?$|\d?[<>]|[|#]|\$[A-Za-z_({])|;$`)

// setCommand sets the job's command as a list, because Ofelia uses no shell.
func (r *ofeliaReader) setCommand(job *ofeliaJob, s *setting) {
	command := job.out.set("command", r.arguments(job.out, s))
	scanner := args.NewScannerString(s.value)
	for word, end, err := scanner.NextToken(); err == nil; word, end, err = scanner.NextToken() {
		if quoted := strings.ContainsRune(args.QUOTE_CHARS, rune(end)); !quoted && shellSyntax().MatchString(word) {
			r.note(command, s.line, "Ofelia used no shell, so %.20q is only an argument; to use a shell, write command as one text",
				r.variables.source(strings.Fields(word)[0]))
			return
		}
	}
}

// arguments converts a command line to a list.
func (r *ofeliaReader) arguments(n *node, s *setting) *node {
	words := args.GetArgs(s.value)
	// Variables were replaced before the line was split, but a reference stays in one argument.
	if value, _ := r.variables.substitute(s.value); len(args.GetArgs(value)) > len(words) {
		r.todo(n, s.line, "a variable in %s has several arguments, but is now one argument; write each of them in the list", s.key)
	}
	all := listOf()
	all.line = s.line
	for _, word := range words {
		all.children = append(all.children, r.secretValue(n, &setting{value: word, line: s.line}))
	}
	return all
}
