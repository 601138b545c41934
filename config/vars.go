package config

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// Variables let one file serve several deployments. Each ${var:NAME} is replaced in the YAML tree
// before any setting is parsed, so the settings themselves know nothing about variables.

// varPrefix starts the name of each environment variable that overrides a default under vars.
const varPrefix = "SIDEREAL_VAR_"

// Var is the value of a variable.
type Var struct {
	Value string `json:"value"`
	// Overridden is false if the value is the file's default.
	Overridden bool `json:"overridden,omitempty"`
}

var (
	varName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	// varReference also matches the escaped form, $${var:NAME}, and the misspelling ${vars:NAME}.
	// It does not match a shell's own syntax, such as ${var:-default} and ${var:0:3}.
	varReference = regexp.MustCompile(`(\$?)\$\{(vars?):( *[A-Za-z_][\w .-]*)(:-[^}]*)?\}`)
)

const varNameRemedy = "use lower-case letters, digits and _, and start with a letter"

// VarOverride returns the name of the environment variable that overrides a variable.
func VarOverride(name string) (string, error) {
	if !varName.MatchString(name) {
		return "", Problem{Cause: quote(name) + " is not a valid variable name", Remedy: varNameRemedy}
	}
	return varPrefix + strings.ToUpper(name), nil
}

// overridesFromEnvironment returns the values that this process's environment gives to variables.
func overridesFromEnvironment() map[string]Var {
	overrides := map[string]Var{}
	for _, entry := range os.Environ() {
		if rest, ok := strings.CutPrefix(entry, varPrefix); ok {
			name, value, _ := strings.Cut(rest, "=")
			overrides[strings.ToLower(name)] = Var{Value: value, Overridden: true}
		}
	}
	return overrides
}

// LoadVersions loads two versions of a config, as Load does. A variable that is overridden needs to be
// declared in only one of them, because the change may be to add or remove it.
func LoadVersions(oldPath, newPath string) (before, after *Config, oldErr, newErr error) {
	oldSrc := readSource(oldPath, true, nil)
	newSrc := readSource(newPath, true, nil)
	if len(oldSrc.Vars) > 0 {
		inOld := oldSrc.declaredVars()
		inNew := newSrc.declaredVars()
		maps.DeleteFunc(oldSrc.Vars, func(name string, _ Var) bool { return !inOld[name] })
		maps.DeleteFunc(newSrc.Vars, func(name string, _ Var) bool { return inOld[name] && !inNew[name] })
	}
	before, oldErr = oldSrc.parseAndReadICS(parse)
	after, newErr = newSrc.parseAndReadICS(parse)
	return before, after, oldErr, newErr
}

// declaredVars returns the set of names under vars. It ignores errors in the files.
func (s *Source) declaredVars() map[string]bool {
	declared := map[string]bool{}
	p := newParser(s, &Config{})
	for _, file := range s.Files {
		for _, f := range fieldsOf(p.readYAML(file, yamltree.MaxNodes).Root.Get("vars")) {
			declared[f.Key] = true
		}
	}
	return declared
}

// DifferentVars lists the variables that have different values in the two sources because of an
// override. A default that was edited in the file does not count.
func (s *Source) DifferentVars(other *Source) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		own := s.Vars[name]
		theirs, declared := other.Vars[name]
		if declared && own.Value != theirs.Value && (own.Overridden || theirs.Overridden) {
			names = append(names, name)
		}
	}
	return names
}

// varsSetting is the vars section. resolveVars has read it before it is parsed as a setting.
type varsSetting struct{ origin }

func (*varsSetting) parse(p *parser, e entry) bool { return p.expectMap(e, e.Value) }

func (*varsSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"object", "null"}, Additional: anyScalar()}
}

// resolveVars reads the vars of all files, and replaces each reference to them. It reports whether it found no error.
func (p *parser) resolveVars(roots []*data.Value) bool {
	problemsBefore := len(p.problems)
	p.cfg.Vars = map[string]Var{}
	p.varKinds = map[string]data.Kind{}
	r := varResolver{p}
	for _, root := range roots {
		for _, f := range fieldsOf(root.Get("vars")) {
			r.declare(f)
		}
	}
	r.checkOverrides()
	for _, root := range roots {
		for _, f := range root.Fields {
			if f.Key != "vars" {
				r.substitute(f.Value)
			}
		}
	}
	return len(p.problems) == problemsBefore
}

type varResolver struct{ *parser }

func (r varResolver) declare(f data.Field) {
	r.varKinds[f.Key] = f.Value.Kind
	override, err := VarOverride(f.Key)
	if err != nil {
		r.reportError(f.Pos, err)
		return
	}
	if !r.defineOnce(quote(f.Key)+" in vars", f.Pos) {
		return
	}
	v := r.src.Vars[f.Key]
	if !v.Overridden {
		v.Value = f.Value.Text
	}
	switch {
	case f.Value.Kind == data.List || f.Value.Kind == data.Map:
		r.reportWrongType(entry{&f, "one value, such as staging"}, f.Value)
	case f.Value.Kind == data.Null && !v.Overridden:
		r.report(f.Pos, "the variable "+quote(f.Key)+" has no value", fmt.Sprintf("give it a default here, pass --var %s=VALUE, or set %s", f.Key, override))
	case strings.Contains(v.Value, "${"):
		r.report(f.Value.Pos, "the value of the variable "+quote(f.Key)+" contains ${, but a variable cannot hold a reference",
			"write the reference where the value is used; to override a variable, set "+override)
	default:
		r.cfg.Vars[f.Key] = v
	}
}

// checkOverrides refuses an override of an undeclared variable. Otherwise a misspelling would leave the default in use.
func (r varResolver) checkOverrides() {
	for name, v := range r.src.Vars {
		if _, declared := r.varKinds[name]; v.Overridden && !declared {
			r.report(data.Position{File: r.src.Path},
				fmt.Sprintf("--var or %s%s sets the variable %s, which is not declared under vars", varPrefix, strings.ToUpper(name), quote(name)),
				r.suggestVar(name, "declare it, or do not set it"))
		}
	}
}

func (r varResolver) suggestVar(name, otherwise string) string {
	if r.tooManyProblems() {
		return otherwise
	}
	return suggest(name, slices.Sorted(maps.Keys(r.varKinds)), otherwise)
}

// substitute replaces the references in v. It may visit a value once for each of its aliases.
func (r varResolver) substitute(v *data.Value) {
	if strings.Contains(v.Text, "${var") {
		written := v.Text
		v.Text = varReference.ReplaceAllStringFunc(written, func(reference string) string {
			return r.valueOf(v, reference, reference == written)
		})
	}
	for _, item := range v.Items {
		r.substitute(item)
	}
	for _, f := range v.Fields {
		if strings.Contains(f.Key, "${var:") {
			r.report(f.Pos, "a key cannot contain a reference", "use literal text; references work only in values")
		}
		r.substitute(f.Value)
	}
}

// valueOf returns the replacement for one reference in the scalar v. isWhole is true if v has no other text.
func (r varResolver) valueOf(v *data.Value, reference string, isWhole bool) string {
	parts := varReference.FindStringSubmatch(reference)
	escape, word, name, fallback := parts[1], parts[2], parts[3], parts[4]
	kind, declared := r.varKinds[name]
	switch {
	case escape != "":
	case word != "var":
		r.report(v.Pos, "unknown kind of reference "+quote(word), didYouMean("var"))
	case fallback != "":
		r.report(v.Pos, "${var:…} cannot have a default here", "give the default under vars")
	case !declared:
		r.report(v.Pos, "the variable "+quote(name)+" is not declared",
			r.suggestVar(name, "add it under vars at the top of the file, or write $${ for a literal ${"))
	default:
		value := r.cfg.Vars[name].Value
		r.varReferences[v.Pos] = reference
		if isWhole {
			// The quotes around a reference are only YAML syntax. The default decides whether 007 can be a number.
			v.Kind = data.Plain
			if kind == data.Quoted || value == "" {
				v.Kind = data.Quoted
			}
		}
		return value
	}
	return reference
}
