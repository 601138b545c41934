package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

// textWithPlaceholders returns a scalar's text with a placeholder word in place of each reference.
func textWithPlaceholders(v *data.Value) string {
	text, err := data.Expand(v.Text, func(data.Ref) (string, error) { return "REFERENCE", nil })
	if err != nil {
		return v.Text
	}
	return text
}

func textsWithPlaceholders(items []*data.Value) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = textWithPlaceholders(item)
	}
	return texts
}

// usesDefaultShell reports whether exec's data has a script, and names no shell for it.
func usesDefaultShell(v *data.Value) bool {
	command, named := v.Get("command"), v.Get("shell")
	return command != nil && isScalar(command) && (named == nil || named.Kind == data.Null)
}

// checkPipelines refuses a pipeline if this machine has no shell that would report its failure.
func (p *parser) checkPipelines(job *Job, v *data.Value) {
	if !usesDefaultShell(v) {
		return
	}
	command := v.Get("command")
	if !strings.Contains(command.Text, "|") {
		return
	}
	lacks := lacksPipefail()
	if p.part != nil {
		p.part.lacksPipefail = &lacks
	}
	if !lacks {
		return
	}
	if _, err := shell.Command(textWithPlaceholders(command), shell.Local); errors.Is(err, shell.ErrNoPipefail) {
		p.refuse(job, command.Pos, shell.NoPipefailCause, shell.NoPipefailRemedy)
	}
}

// lacksPipefail reports whether this machine has no shell with pipefail. It returns false if the
// probe fails, because exec probes again before it runs a pipeline.
func lacksPipefail() bool {
	system, err := shell.Local()
	return err == nil && !system.HasPipefail()
}

// shellWarnings lists the likely mistakes in the script that a command's data gives to a shell.
// isLocal is true if this machine's shells will run it.
func shellWarnings(v *data.Value, isLocal bool) Problems {
	command := v.Get("command")
	if command == nil {
		return nil
	}
	w := scriptWarnings{pos: command.Pos}
	named := v.Get("shell")
	switch {
	case usesDefaultShell(v):
		w.checkDefaultShell(textWithPlaceholders(command), isLocal)
	case isScalar(command) && named.Kind == data.List:
		w.checkArguments(append(textsWithPlaceholders(named.Items), textWithPlaceholders(command)), namedShellRemedy)
	case isScalar(command):
		w.checkArguments([]string{textWithPlaceholders(named), "-ec", textWithPlaceholders(command)}, namedShellRemedy)
	default:
		w.checkArguments(textsWithPlaceholders(command.Items), innerShellRemedy)
	}
	return w.found
}

const (
	namedShellRemedy = "remove shell to use the default shell, or set shell: [bash, -eo, pipefail, -c]"
	innerShellRemedy = "run that script with bash -eo pipefail -c"

	sshCause  = "a timeout or a cancellation ends ssh but not the remote command, which can then overlap a retry or the next run"
	sshRemedy = "use the recipe in docs/recipes.md#run-a-command-over-ssh"
)

// scriptWarnings collects the warnings for one command.
type scriptWarnings struct {
	pos   data.Position
	found Problems
}

func (w *scriptWarnings) add(cause, remedy string) {
	w.found = append(w.found, Problem{Pos: w.pos, Cause: cause, Remedy: remedy})
}

func (w *scriptWarnings) checkDefaultShell(text string, isLocal bool) {
	script := shell.Parse(text)
	w.checkScript(shell.Invocation{Name: "sh", Script: script, Options: shell.Options{Errexit: true, Pipefail: true}}, "")
	if isLocal && script.Pipelines() == shell.PossiblePipeline && lacksPipefail() {
		w.add("a pipeline in the text that this command sources or evaluates could hide a failure: /bin/sh has no pipefail option, and bash is not installed",
			"install bash, or set shell: /bin/sh if that text has no pipeline")
	}
}

func (w *scriptWarnings) checkArguments(args []string, pipefailRemedy string) {
	if shell.LeavesSSHCommandRunning(args) {
		w.add(sshCause, sshRemedy)
	}
	if invocation, ok := shell.FindInvocation(args); ok {
		w.checkScript(invocation, pipefailRemedy)
	}
}

func (w *scriptWarnings) checkScript(invocation shell.Invocation, pipefailRemedy string) {
	script := invocation.Script
	w.checkSyntax(invocation)
	switch {
	case script.SetsPipefail():
	case !invocation.Pipefail && script.Pipelines() == shell.HasPipeline:
		w.add(invocation.Name+" runs without pipefail here, so a pipeline fails only if its last command does", pipefailRemedy)
	case invocation.Pipefail && script.PipesToQuietGrep():
		w.add("grep -q stops reading at its first match, so the command before it can get SIGPIPE and turn the match into a failure",
			"remove -q, and send the output of grep to /dev/null")
	}
	for _, list := range script.UncheckedAndLists(invocation.Options) {
		w.add(fmt.Sprintf("if %s fails on line %d of the script, the script continues and can succeed, because the shell does not stop at a failure before &&", quote(list.Left), list.Line),
			"put each command on its own line, or add || exit to the end of the list")
	}
	if script.LeavesSSHCommandRunning() {
		w.add(sshCause, sshRemedy)
	}
	for _, inner := range script.Invocations() {
		w.checkScript(inner, innerShellRemedy)
	}
}

func (w *scriptWarnings) checkSyntax(invocation shell.Invocation) {
	script := invocation.Script
	switch {
	case script.HasUnclosedQuote():
		w.add("a quote in this command is never closed",
			"close it; if the rest was lost at a #, which YAML reads as a comment, put the whole command in quotes")
	case script.Err() != nil && invocation.HasKnownSyntax():
		w.add("this command cannot be parsed as a shell script: "+script.Err().Error(), "correct the script, or move it to a file and run that")
	}
	if char, found := script.FindUnquoted(curlyQuotes + "\u00a0"); found {
		w.add(fmt.Sprintf("the shell does not treat %q as a quote or a space", string(char)),
			"if the command was pasted, type its quotes and spaces again")
	}
}
