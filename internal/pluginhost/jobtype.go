package pluginhost

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Schemas has the JSON Schema of the data of each of a plugin's job types, by the type's name.
// A plugin without job types has one schema, whose name is empty.
type Schemas map[string][]byte

// SchemasOf returns the schemas in a description. It returns an error if a name is invalid or a schema is not JSON.
func SchemasOf(description *proto.Description) (Schemas, error) {
	const anyObject = `{"type":"object"}`
	if len(description.GetJobTypes()) == 0 {
		schema := []byte(cmp.Or(description.GetSchema(), anyObject))
		if !json.Valid(schema) {
			return nil, errors.New("its schema is not JSON; fix its Describe call")
		}
		return Schemas{"": schema}, nil
	}
	schemas := Schemas{}
	for _, t := range description.GetJobTypes() {
		schema := []byte(cmp.Or(t.GetSchema(), anyObject))
		switch {
		case CheckName(t.GetName()) != nil:
			return nil, fmt.Errorf("%q is not a valid name for a job type; use letters, digits, - and _", t.GetName())
		case schemas[t.GetName()] != nil:
			return nil, fmt.Errorf("it has two job types named %q; rename one", t.GetName())
		case !json.Valid(schema):
			return nil, fmt.Errorf("the schema of its job type %q is not JSON; fix its Describe call", t.GetName())
		}
		schemas[t.GetName()] = schema
	}
	return schemas, nil
}

// Types returns the sorted names of the job types.
func (s Schemas) Types() []string { return slices.Sorted(maps.Keys(s)) }

// find returns a job type's schema. plugin is the plugin's name, for the error.
func (s Schemas) find(plugin, jobType string) ([]byte, error) {
	if schema := s[jobType]; schema != nil {
		return schema, nil
	}
	choices := strings.Join(s.fullNames(plugin), " or ")
	if jobType == "" {
		return nil, fmt.Errorf("the plugin %q needs a job type; use %s", plugin, choices)
	}
	return nil, fmt.Errorf("the plugin %q has no job type %q; use %s", plugin, jobType, choices)
}

func (s Schemas) fullNames(plugin string) []string {
	names := s.Types()
	for i, jobType := range names {
		names[i] = strings.TrimSuffix(plugin+"/"+jobType, "/")
	}
	return names
}

// Schema returns the JSON Schema of a job type's data. jobType is empty for a plugin without job types.
func (p *Plugin) Schema(jobType string) ([]byte, error) { return p.Schemas.find(p.Name, jobType) }

// FullNames returns the sorted values of a job's plugin key that select this plugin. That is
// NAME/TYPE for each job type, or only NAME if the plugin has no job types.
func (p *Plugin) FullNames() []string { return p.Schemas.fullNames(p.Name) }
