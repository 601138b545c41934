package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// JSONSchema describes a jobs file to an editor, with the data of those plugins.
// It refuses nothing that Load and CheckPlugins accept. Since the file may be one
// of a folder, it asks for nothing that another file could give.
func JSONSchema(plugins map[string]*data.Schema) ([]byte, error) {
	defs := data.Definitions{}
	root := formPlace{defs: defs}.table(&fileKeys{})
	root.Draft, root.Description, root.Definitions = "http://json-schema.org/draft-07/schema#", "A jobs file of Sidereal.", defs

	names := slices.Sorted(maps.Keys(plugins))
	job, listener := defs["jobs"], defs["listeners"]
	for i, name := range names {
		chosen := with("plugin", enum(name))
		if name == execPlugin {
			chosen = anyOf(chosen, needs("command"))
		}
		own := &data.Form{Properties: map[string]*data.Form{"data": plugins[name].Form(defs, fmt.Sprint("plugin", i))}}
		triggers := &data.Form{Properties: map[string]*data.Form{"triggers": {Properties: own.Properties, Items: own}}}
		job.AllOf = append(job.AllOf, &data.Form{If: chosen, Then: &data.Form{AllOf: []*data.Form{own, triggers}}})
		listener.AllOf = append(listener.AllOf, &data.Form{If: chosen, Then: own})
		// Nothing is merged into a listener's data, but for the short forms.
		if required := plugins[name].Required(); len(required) > 0 && name != execPlugin {
			listener.AllOf = append(listener.AllOf, &data.Form{If: chosen, Then: with("data", &data.Form{Type: []string{"object"}, Required: required})})
		}
	}
	// Other names pass, as a plugin may be installed later, or only where the jobs run.
	for _, f := range []*data.Form{job, listener, root.Properties["defaults"]} {
		if len(names) > 0 {
			f.Properties["plugin"].AnyOf = []*data.Form{enum(names...), {}}
		}
	}
	return json.MarshalIndent(root, "", "  ")
}

// formPlace is the key that a form is made for.
type formPlace struct {
	defs data.Definitions
	key  string
}

func (at formPlace) table(t table) *data.Form {
	f := &data.Form{
		Type: []string{"object"}, Properties: map[string]*data.Form{}, Beside: map[string]*data.Form{},
		Patterns: map[string]*data.Form{"^x-": {Description: "Free, for anchors."}}, Additional: &data.Form{Never: true},
	}
	for _, k := range t.keys() {
		value := k.into.form(formPlace{at.defs, k.name})
		f.Properties[k.name], value.Description = value, k.meaning
		switch k.byDefault {
		case required:
			f.Required = append(f.Required, k.name)
		case "":
		default:
			value.Description += " Default: " + k.byDefault + "."
		}
	}
	addRules(f, t)
	return f
}

// addRules says which of a table's keys go together.
func addRules(f *data.Form, t table) {
	switch t.(type) {
	case *fileKeys:
		f.Properties["jobs"].Type = []string{"array", "object"}
	case *storeKeys:
		f.If = with("type", inAnyCase(string(StorePostgres)))
		f.If.Type = []string{"object"}
		f.Then, f.Else = needs("url"), lacks("url", "leader_lease", "node_timeout")
	case *jobKeys:
		addTriggerRules(f)
		addShortFormRules(f)
	case *triggerKeys:
		addTriggerRules(f)
		f.AnyOf, f.Beside["group"] = needsAny(triggerKinds()...).AnyOf, needs("name")
		for _, cause := range []string{"after", "watch"} {
			maps.Copy(f.Beside[cause].Properties, lacks("timezone", "exclude", "on_excluded", "misfire", "jitter").Properties)
		}
	case *listenerKeys:
		addShortFormRules(f)
		f.AnyOf = needsAny("command", "plugin", "env", "dir").AnyOf
		f.If, f.Then, f.Else = with("veto", truth(true)), lacks("events", "backlog", "overlap", "retry"), needs("events")
	}
}

func triggerKinds() []string { return []string{"cron", "every", "at", "after", "watch"} }

func addTriggerRules(f *data.Form) {
	f.Properties["every"].Type, f.Properties["every"].Pattern = []string{"string"}, hasUnit
	for i, kind := range triggerKinds() {
		f.Beside[kind] = lacks(slices.Delete(triggerKinds(), i, i+1)...)
	}
	for _, key := range []string{"start", "end", "times"} {
		f.Beside[key] = needsAny("cron", "every", "at")
	}
	f.Beside["between"], f.Beside["days"], f.Beside["settle"] = needs("every"), needs("every"), needs("watch")
}

func addShortFormRules(f *data.Form) {
	for _, key := range []string{"command", "env", "dir"} {
		f.Beside[key] = &data.Form{Properties: map[string]*data.Form{"plugin": enum(execPlugin)}}
	}
}

func needs(key string) *data.Form { return &data.Form{Required: []string{key}} }

func needsAny(keys ...string) *data.Form {
	f := anyOf()
	for _, key := range keys {
		f.AnyOf = append(f.AnyOf, needs(key))
	}
	return f
}

func lacks(keys ...string) *data.Form {
	f := &data.Form{Properties: map[string]*data.Form{}}
	for _, key := range keys {
		f.Properties[key] = &data.Form{Never: true}
	}
	return f
}

func with(key string, value *data.Form) *data.Form {
	return &data.Form{Required: []string{key}, Properties: map[string]*data.Form{key: value}}
}
