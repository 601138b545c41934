package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

// checkInjection reports references that a built-in plugin would use as code or as a network address.
func (p *parser) checkInjection(job *Job, v *data.Value) {
	plugin := job.Plugin
	if job.inContainer {
		p.checkDockerInjection(v)
		plugin = execPlugin // The command has the same rules.
	}
	switch plugin {
	case execPlugin:
		p.checkCommandInjection(v.Get("command"))
		reportReference(p.report, v.Get("shell"), isUntrusted, "would let a caller choose the shell", "use a literal value")
		reportReference(p.report, v.Get("user"), isUntrusted, "would let a caller choose the user", "use a literal value")
		reportReference(p.warn, v.Get("dir"), isUntrusted, "lets a caller choose the folder, and so which programs and files the command finds", "pass it as an argument, and check it in the command")
		for _, f := range fieldsOf(v.Get("env")) {
			if loadsCode(f.Key) {
				reportReference(p.report, f.Value, isUntrusted, "in "+f.Key+" would let a caller choose the code that runs", "pass it in a different variable")
			}
		}
	case httpPlugin:
		p.checkURLReferences(v.Get("url"))
		reportReference(p.report, v.Get(signKey), isFromRun, "would let a caller choose the signing key", "use an env or file reference")
		for _, f := range fieldsOf(v.Get("headers")) {
			if strings.EqualFold(f.Key, "Host") {
				reportReference(p.report, f.Value, isUntrusted, "would let a caller choose the site that gets the request", "use a literal value")
			}
		}
	case "sql":
		if !p.hasDropIn(plugin) {
			reportReference(p.report, v.Get("url"), isFromRun, "could send the statement to another server", "use a literal value, or an env or file reference")
			reportReference(p.report, v.Get("sql"), isFromRun, "would become part of the statement", "write $1 in its place, and pass it in args")
		}
	case "mail":
		reportReference(p.report, v.Get("server"), isUntrusted, "would let a caller choose the server that gets the password", "use a literal value, or an env or file reference")
	}
}

func fieldsOf(v *data.Value) []data.Field {
	if v == nil {
		return nil
	}
	return v.Fields
}

// reportReference calls report for the first reference in v for which match is true. It returns
// whether there is one.
func reportReference(report func(data.Position, string, string), v *data.Value, match func(data.Ref) bool, cause, remedy string) bool {
	pos, ref := findRef(v, match)
	if ref != nil {
		report(pos, ref.String()+" "+cause, remedy)
	}
	return ref != nil
}

func loadsCode(variable string) bool {
	return strings.HasPrefix(variable, "LD_") || strings.HasPrefix(variable, "DYLD_") ||
		slices.Contains([]string{"PATH", "BASH_ENV", "PYTHONPATH", "NODE_OPTIONS", "PERL5OPT", "RUBYOPT", "JAVA_TOOL_OPTIONS"}, variable)
}

func (p *parser) checkCommandInjection(command *data.Value) {
	if command == nil {
		return
	}
	if isScalar(command) {
		reference := p.varReferences[command.Pos]
		if _, ref := findRef(command, anyRef); ref != nil {
			reference = ref.String()
		}
		if reference != "" {
			p.report(command.Pos, "a shell command cannot contain a reference, because the shell would run its value as code",
				fmt.Sprintf(`set env: {NAME: %s} and write "$NAME", or give the command as a list`, quote(reference)))
		}
		return
	}
	for i, word := range command.Items {
		if i == 0 {
			reportReference(p.report, word, isUntrusted, "would let a caller choose the program", "name the program literally, and pass this as an argument")
		}
		// Any word may be a program, as after sudo, env or docker exec.
		program := path.Base(word.Text)
		args := command.Items[i+1:]
		cause := "is part of a script for " + program + ", which would run its value as code"
		switch strings.TrimRight(program, "0123456789.") {
		case "sh", "ash", "bash", "dash", "ksh", "mksh", "zsh", "fish":
			const remedy = `pass it in env and write "$NAME"`
			if script := shellScriptIn(args); !reportReference(p.report, script, isUntrusted, cause, remedy) {
				reportReference(p.warn, script, data.Ref.IsSecret, cause, remedy)
			}
		case "python", "psql":
			reportReference(p.warn, scriptIn(args, "c"), isUntrusted, cause, "pass it in env, or as a separate argument")
		case "perl", "ruby", "node", "mysql":
			reportReference(p.warn, scriptIn(args, "e"), isUntrusted, cause, "pass it in env, or as a separate argument")
		case "ssh":
			reportReference(p.warn, &data.Value{Items: args}, isUntrusted, "is passed to ssh, which runs its arguments as a shell command", "pass it in stdin")
			return
		}
	}
}

// maxScriptSearch is how many arguments after a program are searched for a script. It keeps the check linear.
const maxScriptSearch = 16

// shellScriptIn returns the script among a shell's arguments, or nil.
func shellScriptIn(args []*data.Value) *data.Value {
	args = args[:min(len(args), maxScriptSearch)]
	var options shell.Options
	operands := options.Read(textsWithPlaceholders(args))
	if !options.Command || len(operands) == 0 {
		return nil
	}
	return args[len(args)-len(operands)]
}

// scriptIn returns the argument that follows the option with that letter, or nil.
func scriptIn(args []*data.Value, letter string) *data.Value {
	follows := false
	for _, arg := range args[:min(len(args), maxScriptSearch)] {
		if follows && !strings.HasPrefix(arg.Text, "-") {
			return arg
		}
		follows = follows || strings.HasPrefix(arg.Text, "-") && !strings.HasPrefix(arg.Text, "--") && strings.Contains(arg.Text, letter)
	}
	return nil
}
