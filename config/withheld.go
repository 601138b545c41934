package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// WithheldVariable is an environment variable that jobs and plugins do not
// inherit, because one of the scheduler's own settings refers to it.
type WithheldVariable struct {
	Name string
	// Key is the setting that refers to it, and Pos is that setting's section.
	Key string
	Pos data.Position
}

// Notice says why the variable is withheld, and how to pass it to a job.
func (v WithheldVariable) Notice() Problem {
	return Problem{
		Pos:    v.Pos,
		Cause:  fmt.Sprintf("%s is withheld from jobs and plugins, because %s refers to it", v.Name, v.Key),
		Remedy: fmt.Sprintf(`to pass it to a job, write env: {%[1]s: "${env:%[1]s}"} on that job, or "${env:%[1]s}" in a plugin's data`, v.Name),
	}
}

// Withheld lists the variables that the api and store settings of any of the
// configs refer to, sorted by name. It skips a nil config.
func Withheld(configs ...*Config) []WithheldVariable {
	var variables []WithheldVariable
	add := func(key, text string, pos data.Position) {
		refs, _ := data.Refs(text) // The parser has already reported any malformed reference.
		for _, ref := range refs {
			if ref.Kind == data.RefEnv {
				variables = append(variables, WithheldVariable{Name: ref.Name, Key: key, Pos: pos})
			}
		}
	}
	for _, c := range configs {
		if c != nil {
			for _, token := range c.API.AllTokens() {
				add(token.Key, token.Value, c.API.Pos)
			}
			add("store.url", c.Store.URL, c.storePos)
		}
	}
	slices.SortStableFunc(variables, func(a, b WithheldVariable) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(variables, func(a, b WithheldVariable) bool { return a.Name == b.Name })
}

// WithheldNames returns the names of the variables that [Withheld] lists.
func WithheldNames(configs ...*Config) []string {
	var names []string
	for _, variable := range Withheld(configs...) {
		names = append(names, variable.Name)
	}
	return names
}

// CommandRefersTo reports whether the job runs a command, and its data v refers to
// the variable: by ${env:NAME} in any value, or by $NAME in the command's script.
func (j *Job) CommandRefersTo(v *data.Value, name string) bool {
	if j.Plugin != execPlugin {
		return false
	}
	if _, ref := findRef(v, func(r data.Ref) bool { return r.Kind == data.RefEnv && r.Name == name }); ref != nil {
		return true
	}
	command := v.Get("command")
	if command == nil {
		return false
	}
	// Most commands do not contain the name, and need no parsing.
	mentions := func(word *data.Value) bool { return strings.Contains(word.Text, name) }
	if !mentions(command) && !slices.ContainsFunc(command.Items, mentions) {
		return false
	}
	return slices.Contains(commandVariables(command), name)
}

// WithheldNotices returns the notice of each variable that c withholds.
func (c *Config) WithheldNotices() Problems {
	var notices Problems
	for _, variable := range Withheld(c) {
		notices = append(notices, variable.Notice())
	}
	return notices
}
