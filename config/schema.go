package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// JSONSchema returns a JSON Schema of a jobs file for editors, including the data of the given
// plugins. It accepts everything that Load and CheckPlugins accept. The file may be one of several
// in a folder, so the schema requires nothing that another file could provide.
func JSONSchema(plugins map[string]*data.Schema) ([]byte, error) {
	defs := data.Definitions{}
	root := schemaContext{defs: defs}.table(&fileKeys{})
	root.Draft = "http://json-schema.org/draft-07/schema#"
	root.Description = "A jobs file of Sidereal."
	root.Definitions = defs

	names := slices.Sorted(maps.Keys(plugins))
	job, listener := defs["jobs"], defs["listeners"]
	for i, name := range names {
		chosen := requireValue("plugin", enum(name))
		switch name {
		case execPlugin:
			local := forbidKeys("container", "image", "plugin")
			local.Required = []string{"command"}
			chosen = anyOf(chosen, local)
		case dockerPlugin:
			chosen = anyOf(chosen, requireAnyKey("container", "image"))
		}
		own := &data.EditorSchema{Properties: map[string]*data.EditorSchema{"data": plugins[name].EditorSchema(defs, fmt.Sprint("plugin", i))}}
		triggers := &data.EditorSchema{Properties: map[string]*data.EditorSchema{"triggers": {Properties: own.Properties, Items: own}}}
		job.AllOf = append(job.AllOf, &data.EditorSchema{If: chosen, Then: &data.EditorSchema{AllOf: []*data.EditorSchema{own, triggers}}})
		listener.AllOf = append(listener.AllOf, &data.EditorSchema{If: chosen, Then: own})
		// A listener inherits no data, so its own data must have every required key.
		if required := plugins[name].Required(); len(required) > 0 && name != execPlugin {
			listener.AllOf = append(listener.AllOf, &data.EditorSchema{If: chosen, Then: requireValue("data", &data.EditorSchema{Type: []string{"object"}, Required: required})})
		}
	}
	// Suggest the known plugins but allow any name, because a plugin may be installed later or elsewhere.
	for _, f := range []*data.EditorSchema{job, listener, root.Properties["defaults"]} {
		if len(names) > 0 {
			f.Properties["plugin"].AnyOf = []*data.EditorSchema{enum(names...), {}}
		}
	}
	allowVars(root, defs, map[*data.EditorSchema]bool{})
	defs[varDefinition] = &data.EditorSchema{Type: []string{"string"}, Pattern: `\$\{var:`}
	return json.MarshalIndent(root, "", "  ")
}

// schemaContext holds the shared definitions, and the name of the key whose schema is being built.
type schemaContext struct {
	defs data.Definitions
	key  string
}

func (ctx schemaContext) table(t table) *data.EditorSchema {
	f := &data.EditorSchema{
		Type: []string{"object"}, Properties: map[string]*data.EditorSchema{}, Dependencies: map[string]*data.EditorSchema{},
		Patterns: map[string]*data.EditorSchema{"^x-": {Description: "Ignored, so it can hold YAML anchors."}}, Additional: &data.EditorSchema{RejectAll: true},
	}
	for _, k := range t.keys() {
		value := k.setting.schema(schemaContext{ctx.defs, k.name})
		f.Properties[k.name] = value
		value.Description = k.doc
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

// addRules adds the rules about which of a table's keys can be used together.
func addRules(f *data.EditorSchema, t table) {
	switch t.(type) {
	case *fileKeys:
		f.Properties["jobs"].Type = []string{"array", "object"}
	case *storeKeys:
		f.If = requireValue("type", inAnyCase(string(StorePostgres)))
		f.If.Type = []string{"object"}
		f.Then = requireKey("url")
		f.Else = forbidKeys("url", "leader_lease", "node_timeout")
	case *jobKeys:
		addTriggerRules(f)
		addShortFormRules(f)
	case *triggerKeys:
		addTriggerRules(f)
		f.AnyOf = requireAnyKey(triggerKinds()...).AnyOf
		f.Dependencies["group"] = requireKey("name")
		for _, kind := range []string{"after", "watch"} {
			maps.Copy(f.Dependencies[kind].Properties, forbidKeys("timezone", "exclude", "on_excluded", "misfire", "jitter").Properties)
		}
	case *afterKeys:
		f.AnyOf = requireAnyKey("job", "all", "any").AnyOf
		f.Dependencies["all"] = forbidKeys("job", "any", "status")
		f.Dependencies["any"] = forbidKeys("job")
		f.Dependencies["within"] = requireKey("all")
	case *listenerKeys:
		addShortFormRules(f)
		f.AnyOf = requireAnyKey("command", "plugin", "env", "dir", "image").AnyOf
		f.If = requireValue("veto", boolSchema(true))
		f.Then = forbidKeys("events", "remind_every", "backlog", "overlap", "retry")
	}
}

func triggerKinds() []string { return []string{"cron", "every", "at", "after", "watch"} }

func addTriggerRules(f *data.EditorSchema) {
	f.Properties["every"].Type = []string{"string"}
	f.Properties["every"].Pattern = hasUnit
	f.Dependencies["from"] = forbidKeys("at", "after", "watch")
	for i, kind := range triggerKinds() {
		f.Dependencies[kind] = forbidKeys(slices.Delete(triggerKinds(), i, i+1)...)
	}
	for _, key := range []string{"start", "end", "times"} {
		f.Dependencies[key] = requireAnyKey("cron", "every", "at")
	}
	f.Dependencies["between"] = requireKey("every")
	f.Dependencies["days"] = requireKey("every")
	f.Dependencies["settle"] = requireKey("watch")
}

func addShortFormRules(f *data.EditorSchema) {
	for _, key := range []string{"command", "env", "dir"} {
		f.Dependencies[key] = &data.EditorSchema{Properties: map[string]*data.EditorSchema{"plugin": enum(execPlugin, dockerPlugin)}}
	}
	f.Dependencies["container"] = forbidKeys("image")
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
