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
	root := schemaContext{defs: defs}.table(&fileKeys{})
	root.Draft, root.Description, root.Definitions = "http://json-schema.org/draft-07/schema#", "A jobs file of Sidereal.", defs

	names := slices.Sorted(maps.Keys(plugins))
	job, listener := defs["jobs"], defs["listeners"]
	for i, name := range names {
		chosen := requireValue("plugin", enum(name))
		if name == execPlugin {
			chosen = anyOf(chosen, requireKey("command"))
		}
		own := &data.EditorSchema{Properties: map[string]*data.EditorSchema{"data": plugins[name].EditorSchema(defs, fmt.Sprint("plugin", i))}}
		triggers := &data.EditorSchema{Properties: map[string]*data.EditorSchema{"triggers": {Properties: own.Properties, Items: own}}}
		job.AllOf = append(job.AllOf, &data.EditorSchema{If: chosen, Then: &data.EditorSchema{AllOf: []*data.EditorSchema{own, triggers}}})
		listener.AllOf = append(listener.AllOf, &data.EditorSchema{If: chosen, Then: own})
		// Nothing is merged into a listener's data, but for the short forms.
		if required := plugins[name].Required(); len(required) > 0 && name != execPlugin {
			listener.AllOf = append(listener.AllOf, &data.EditorSchema{If: chosen, Then: requireValue("data", &data.EditorSchema{Type: []string{"object"}, Required: required})})
		}
	}
	// Other names pass, as a plugin may be installed later, or only where the jobs run.
	for _, f := range []*data.EditorSchema{job, listener, root.Properties["defaults"]} {
		if len(names) > 0 {
			f.Properties["plugin"].AnyOf = []*data.EditorSchema{enum(names...), {}}
		}
	}
	return json.MarshalIndent(root, "", "  ")
}

// schemaContext is the key that a form is made for.
type schemaContext struct {
	defs data.Definitions
	key  string
}

func (at schemaContext) table(t table) *data.EditorSchema {
	f := &data.EditorSchema{
		Type: []string{"object"}, Properties: map[string]*data.EditorSchema{}, Dependencies: map[string]*data.EditorSchema{},
		Patterns: map[string]*data.EditorSchema{"^x-": {Description: "Free, for anchors."}}, Additional: &data.EditorSchema{RejectAll: true},
	}
	for _, k := range t.keys() {
		value := k.setting.schema(schemaContext{at.defs, k.name})
		f.Properties[k.name], value.Description = value, k.doc
		switch k.defaultDoc {
		case required:
			f.Required = append(f.Required, k.name)
		case "":
		default:
			value.Description += " Default: " + k.defaultDoc + "."
		}
	}
	addRules(f, t)
	return f
}

// addRules says which of a table's keys go together.
func addRules(f *data.EditorSchema, t table) {
	switch t.(type) {
	case *fileKeys:
		f.Properties["jobs"].Type = []string{"array", "object"}
	case *storeKeys:
		f.If = requireValue("type", inAnyCase(string(StorePostgres)))
		f.If.Type = []string{"object"}
		f.Then, f.Else = requireKey("url"), forbidKeys("url", "leader_lease", "node_timeout")
	case *jobKeys:
		addTriggerRules(f)
		addShortFormRules(f)
	case *triggerKeys:
		addTriggerRules(f)
		f.AnyOf, f.Dependencies["group"] = requireAnyKey(triggerKinds()...).AnyOf, requireKey("name")
		for _, cause := range []string{"after", "watch"} {
			maps.Copy(f.Dependencies[cause].Properties, forbidKeys("timezone", "exclude", "on_excluded", "misfire", "jitter").Properties)
		}
	case *listenerKeys:
		addShortFormRules(f)
		f.AnyOf = requireAnyKey("command", "plugin", "env", "dir").AnyOf
		f.If, f.Then, f.Else = requireValue("veto", boolSchema(true)), forbidKeys("events", "backlog", "overlap", "retry"), requireKey("events")
	}
}

func triggerKinds() []string { return []string{"cron", "every", "at", "after", "watch"} }

func addTriggerRules(f *data.EditorSchema) {
	f.Properties["every"].Type, f.Properties["every"].Pattern = []string{"string"}, hasUnit
	for i, kind := range triggerKinds() {
		f.Dependencies[kind] = forbidKeys(slices.Delete(triggerKinds(), i, i+1)...)
	}
	for _, key := range []string{"start", "end", "times"} {
		f.Dependencies[key] = requireAnyKey("cron", "every", "at")
	}
	f.Dependencies["between"], f.Dependencies["days"], f.Dependencies["settle"] = requireKey("every"), requireKey("every"), requireKey("watch")
}

func addShortFormRules(f *data.EditorSchema) {
	for _, key := range []string{"command", "env", "dir"} {
		f.Dependencies[key] = &data.EditorSchema{Properties: map[string]*data.EditorSchema{"plugin": enum(execPlugin)}}
	}
}

func requireKey(key string) *data.EditorSchema { return &data.EditorSchema{Required: []string{key}} }

func requireAnyKey(keys ...string) *data.EditorSchema {
	f := anyOf()
	for _, key := range keys {
		f.AnyOf = append(f.AnyOf, requireKey(key))
	}
	return f
}

func forbidKeys(keys ...string) *data.EditorSchema {
	f := &data.EditorSchema{Properties: map[string]*data.EditorSchema{}}
	for _, key := range keys {
		f.Properties[key] = &data.EditorSchema{RejectAll: true}
	}
	return f
}

func requireValue(key string, value *data.EditorSchema) *data.EditorSchema {
	return &data.EditorSchema{Required: []string{key}, Properties: map[string]*data.EditorSchema{key: value}}
}
