package importer

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// variableMark surrounds the index of a variable in a setting's value. It is a noncharacter, so a
// marked value can be split into arguments or parsed as JSON with its variables intact.
const variableMark = "\ufdd0"

// composeVariable is a use of a variable, such as ${NAME:-default}.
type composeVariable struct {
	source, name, fallback string
	hasFallback            bool
	// unsupported is set for a form that no reference can express, such as ${NAME:+text}.
	unsupported bool
}

// composeVariables holds the variables that a file uses.
type composeVariables struct {
	uses    []composeVariable
	indexOf map[string]int
	// values holds the known values, which come from the .env file.
	values map[string]string
	// varOf has the name in the output's vars for each NAME=value.
	varOf    map[string]string
	varNames nameSet
}

var (
	composeInterpolation = lazyRegexp(`\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?:(:?[-+?])((?:[^{}]|\{[^{}]*\})*))?\}`)
	// iniInterpolation matches the forms that netresearch's Ofelia replaces in an INI file. It has the same groups.
	iniInterpolation = lazyRegexp(`()\$\{([A-Za-z_]\w*)(?:(:-)([^}]*))?\}`)
)

// mark replaces a match of one of the interpolation patterns.
func (v *composeVariables) mark(match string) string {
	if match == "$$" {
		return "$"
	}
	index, seen := v.indexOf[match]
	if found := composeInterpolation().FindStringSubmatch(match); !seen {
		if found == nil {
			return match
		}
		use := composeVariable{source: match, name: cmp.Or(found[1], found[2])}
		switch operator := strings.TrimPrefix(found[3], ":"); {
		case operator == "+" || operator == "-" && strings.ContainsAny(found[4], "${}"):
			use.unsupported = true
		case operator == "-":
			use.fallback = found[4]
			use.hasFallback = true
		}
		if v.indexOf == nil {
			v.indexOf = map[string]int{}
		}
		index = len(v.uses)
		v.indexOf[match] = index
		v.uses = append(v.uses, use)
	}
	return variableMark + strconv.Itoa(index) + variableMark
}

// interpolate marks the variables in a value of a Compose file.
func (v *composeVariables) interpolate(value string) string {
	if !strings.Contains(value, "$") {
		return value
	}
	return composeInterpolation().ReplaceAllStringFunc(value, v.mark)
}

// replace returns a marked value as a template. replacement gives the part for each variable.
func (v *composeVariables) replace(value string, replacement func(composeVariable) string) template {
	parts := strings.Split(value, variableMark)
	for i := 1; i < len(parts); i += 2 {
		index, err := strconv.Atoi(parts[i])
		if err != nil || index < 0 || index >= len(v.uses) || i == len(parts)-1 { // An escape in YAML or JSON wrote the mark.
			return template{value}
		}
		parts[i] = replacement(v.uses[index])
	}
	return parts
}

func (v *composeVariables) valueOf(use composeVariable) (value string, known bool) {
	value, known = v.values[use.name]
	if use.unsupported {
		return "", false
	}
	return cmp.Or(value, use.fallback), known || use.hasFallback
}

// substitute replaces each variable with its value, and reports whether all of them have one.
func (v *composeVariables) substitute(value string) (_ string, allKnown bool) {
	allKnown = true
	parts := v.replace(value, func(use composeVariable) string {
		part, known := v.valueOf(use)
		allKnown = allKnown && known
		return part
	})
	return strings.Join(parts, ""), allKnown
}

// source returns a marked value with its variables as they were written.
func (v *composeVariables) source(value string) string {
	return strings.Join(v.replace(value, func(use composeVariable) string { return use.source }), "")
}

// wholeName returns a variable's name, and whether the value consists of only that variable.
func (v *composeVariables) wholeName(value string) (name string, whole bool) {
	parts := v.replace(value, func(use composeVariable) string { return use.name })
	if len(parts) != 3 || parts[0] != "" || parts[2] != "" {
		return "", false
	}
	return parts[1], true
}

// readDotEnv reads the values that Compose would take from the .env file.
func (r *ofeliaReader) readDotEnv() {
	r.variables.values = map[string]string{}
	if r.DotEnv == nil {
		return
	}
	values, err := secret.ParseEnvFile(r.decode(*r.DotEnv), func(string) (string, bool) { return "", false })
	if err != nil {
		r.todo(&r.root, 0, "the values in %s are not used: %v", r.DotEnv.Name, err)
		return
	}
	r.variables.values = values
}

// origin says where a variable's known value is from.
func (r *ofeliaReader) origin(use composeVariable) string {
	if r.variables.values[use.name] != "" || !use.hasFallback {
		return "its value in the Compose project"
	}
	return "its default"
}

// resolve returns the value of a setting that the import must know, such as a schedule. It reports
// whether all its variables have a value.
func (r *ofeliaReader) resolve(n *node, s *setting) (_ string, allKnown bool) {
	r.variables.replace(s.value, func(use composeVariable) string {
		if _, known := r.variables.valueOf(use); known {
			r.note(n, s.line, "$%s is replaced with %s", use.name, r.origin(use))
		} else {
			r.todo(n, s.line, "the value of %.80s in %s is not known; set %s in .env, and import the file again", use.source, s.key, use.name)
		}
		return ""
	})
	value, allKnown := r.variables.substitute(s.value)
	r.addSize(s.line, len(value))
	return value, allKnown
}

// secretValue converts a value that may hold a secret. Each variable becomes a reference to the
// scheduler's environment, so that no value from .env is copied.
func (r *ofeliaReader) secretValue(n *node, s *setting) *node {
	return r.valueNode(s, func(use composeVariable) string { return r.envReference(n, s.line, use) })
}

// publicValue converts a value that is no secret, such as an image. A variable with a known value is declared under vars.
func (r *ofeliaReader) publicValue(n *node, s *setting) *node {
	return r.valueNode(s, func(use composeVariable) string {
		value, known := r.variables.valueOf(use)
		if !known || strings.Contains(value, "${") {
			return r.envReference(n, s.line, use)
		}
		r.note(n, s.line, "$%s is replaced with %s", use.name, r.origin(use))
		return r.declareVar(use.name, value)
	})
}

func (r *ofeliaReader) valueNode(s *setting, reference func(composeVariable) string) *node {
	r.addSize(s.line, len(s.value)+partCost)
	value := r.variables.replace(s.value, reference).node()
	value.line = s.line
	return value
}

func (r *ofeliaReader) envReference(n *node, line int, use composeVariable) string {
	switch {
	case use.unsupported:
		r.todo(n, line, "%.80s has no equivalent; in the scheduler's environment, set %s to the value of the whole expression", use.source, use.name)
	case use.hasFallback:
		r.todo(n, line, "if %s is set for Ofelia, set it in the scheduler's environment too", use.name)
		return "env:" + use.name + ":-" + use.fallback
	default:
		r.todo(n, line, "set %s in the scheduler's environment", use.name)
	}
	return "env:" + use.name
}

// declareVar adds a variable to the output's vars, and returns the reference to it.
func (r *ofeliaReader) declareVar(name, value string) string {
	v := &r.variables
	if v.varOf == nil {
		v.varOf = map[string]string{}
		v.varNames = nameSet{}
	}
	id := name + "=" + value
	if v.varOf[id] == "" {
		v.varOf[id] = v.varNames.addUnique("", cmp.Or(strings.TrimLeft(strings.ToLower(name), "_0123456789"), "value"), "_")
		r.root.ensure("vars").set(v.varOf[id], text(value))
	}
	return "var:" + v.varOf[id]
}
