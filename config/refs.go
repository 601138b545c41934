package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

// collectReferences returns a scalar's references, and adds its secrets to the config's.
func (p *parser) collectReferences(v *data.Value) (refs []data.Ref, ok bool) {
	refs, err := data.Refs(v.Text)
	if err != nil {
		p.reportError(v.Pos, err)
	}
	for _, ref := range refs {
		if ref.IsSecret() && !p.secrets[ref] {
			p.secrets[ref] = true
			p.cfg.Secrets = append(p.cfg.Secrets, ref)
		}
	}
	return refs, err == nil
}

// eachRef visits the references in v, each with the scalar that holds it.
func eachRef(v *data.Value, visit func(in *data.Value, ref data.Ref)) {
	if v == nil {
		return
	}
	refs, _ := data.Refs(v.Text)
	for _, ref := range refs {
		visit(v, ref)
	}
	for _, item := range v.Items {
		eachRef(item, visit)
	}
	for _, f := range v.Fields {
		eachRef(f.Value, visit)
	}
}

// findRef returns the first reference in v of the wanted sort, or nil.
func findRef(v *data.Value, wanted func(data.Ref) bool) (pos data.Position, found *data.Ref) {
	eachRef(v, func(in *data.Value, ref data.Ref) {
		if found == nil && wanted(ref) {
			pos, found = in.Pos, &ref
		}
	})
	return pos, found
}

func anyRef(data.Ref) bool      { return true }
func isFromRun(r data.Ref) bool { return !r.IsSecret() }

// isUntrusted reports text that someone other than the file's author may choose.
// That is true of a trigger's name, as the API can add one.
func isUntrusted(r data.Ref) bool {
	return r.Kind == data.RefInput || r.Kind == data.RefEvent || r.Kind == data.RefRun && (r.Name == "trigger" || r.Name == "file")
}

// checkReferenceScope refuses the references that this job's runs have no value for.
func (p *parser) checkReferenceScope(job *Job, v *data.Value) {
	if p.cfg.incomplete[job] {
		return
	}
	eachRef(v, func(in *data.Value, ref data.Ref) {
		switch {
		case p.tooManyProblems():
		case ref.Kind == data.RefInput && !slices.Contains(job.Inputs, ref.Name):
			p.reportError(in.Pos, job.unknownInput(ref.Name))
		case ref.Kind == data.RefEvent && job.Listener == nil:
			p.report(in.Pos, "only a listener has an event, for "+ref.String(), "use ${run:FIELD}, or move this under listeners")
		}
	})
}

// checkInjection keeps a reference's value from becoming code or an address, in the built-in plugins.
func (p *parser) checkInjection(job *Job, v *data.Value) {
	switch job.Plugin {
	case execPlugin:
		p.checkCommandInjection(v.Get("command"))
		reportReference(p.report, v.Get("shell"), isUntrusted, "would choose the shell", "write the shell out")
		reportReference(p.report, v.Get("user"), isUntrusted, "would choose the user", "write the user out")
		reportReference(p.warn, v.Get("dir"), isUntrusted, "chooses the folder, and so the programs and files that the command finds", "pass it as an argument, for the command to check")
		for _, f := range fieldsOf(v.Get("env")) {
			if loadsCode(f.Key) {
				reportReference(p.report, f.Value, isUntrusted, "in "+f.Key+" would choose the code that runs", "pass it in a variable of your own")
			}
		}
	case "http":
		reportReference(p.report, v.Get("url"), isFromRun, "could send the request elsewhere, so a url takes only env and file references", "pass it in query")
		for _, f := range fieldsOf(v.Get("headers")) {
			if strings.EqualFold(f.Key, "Host") {
				reportReference(p.report, f.Value, isUntrusted, "would choose the site that gets the request", "write the host out")
			}
		}
	case "mail":
		reportReference(p.report, v.Get("server"), isUntrusted, "would choose the server that gets the password", "write the server out, or use an env or file reference")
	}
}

func fieldsOf(v *data.Value) []data.Field {
	if v == nil {
		return nil
	}
	return v.Fields
}

// reportReference tells of the first reference in v of that sort, and reports whether there is one.
func reportReference(tell func(data.Position, string, string), v *data.Value, sort func(data.Ref) bool, cause, remedy string) bool {
	pos, ref := findRef(v, sort)
	if ref != nil {
		tell(pos, ref.String()+" "+cause, remedy)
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
		if pos, ref := findRef(command, anyRef); ref != nil {
			p.report(pos, "a shell command takes no reference, since the shell would run what its value holds",
				fmt.Sprintf(`set env: {NAME: %s} and write "$NAME", or give the command as a list`, quote(ref.String())))
		}
		return
	}
	for i, word := range command.Items {
		if i == 0 {
			reportReference(p.report, word, isUntrusted, "would choose the program", "write the program out, and pass this as an argument")
		}
		// Any word may be a program, as after sudo, env or docker exec.
		program, args := path.Base(word.Text), command.Items[i+1:]
		cause := "is part of a script for " + program + ", which would run what its value holds"
		switch strings.TrimRight(program, "0123456789.") {
		case "sh", "ash", "bash", "dash", "ksh", "zsh", "fish":
			const remedy = `pass it in env and write "$NAME"`
			if script := shellScriptIn(args); !reportReference(p.report, script, isUntrusted, cause, remedy) {
				reportReference(p.warn, script, data.Ref.IsSecret, cause, remedy)
			}
		case "python", "psql":
			reportReference(p.warn, scriptIn(args, "c"), isUntrusted, cause, "pass it in env, or as an argument of its own")
		case "perl", "ruby", "node", "mysql":
			reportReference(p.warn, scriptIn(args, "e"), isUntrusted, cause, "pass it in env, or as an argument of its own")
		case "ssh":
			reportReference(p.warn, &data.Value{Items: args}, isUntrusted, "goes to ssh, which joins its arguments into a line for a shell", "pass it in stdin")
			return
		}
	}
}

// maxScriptSearch keeps a long list from being searched once for each of its words.
const maxScriptSearch = 16

// shellScriptIn returns the script among a shell's arguments, or nil.
func shellScriptIn(args []*data.Value) *data.Value {
	args = args[:min(len(args), maxScriptSearch)]
	var options shell.Options
	operands := options.Read(resolvedTexts(args))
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
