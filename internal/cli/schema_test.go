package cli

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
)

// judges are an editor with the schema, and check.
type judges struct {
	schema  *jsonschema.Schema
	plugins map[string]*data.Schema
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compileForEditor(t *testing.T, text []byte) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("jobs:///schema", sure(jsonschema.UnmarshalJSON(bytes.NewReader(text)))); err != nil {
		t.Fatal(err)
	}
	return sure(compiler.Compile("jobs:///schema"))
}

// newJudges knows the built-in plugins, and one named tree whose schema uses more than theirs.
func newJudges(t *testing.T, tree string) judges {
	plugins := map[string]*data.Schema{"tree": sure(data.CompileSchema([]byte(tree)))}
	for _, p := range decodeLines[listedPlugin](t, succeed(t, "plugin", "list", "--json")) {
		plugins[p.Plugin] = sure(data.CompileSchema(p.Schema))
	}
	return judges{compileForEditor(t, sure(config.JSONSchema(plugins))), plugins}
}

// validate reads YAML as an editor does, with none of config's code.
func validate(schema *jsonschema.Schema, text string) error {
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return schema.Validate(sure(jsonschema.UnmarshalJSON(bytes.NewReader(sure(json.Marshal(value))))))
}

func (j judges) check(text string) error {
	cfg, err := config.Parse(&config.Source{Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}}, Zone: "UTC"})
	if err != nil {
		return err
	}
	return cfg.CheckPlugins(slices.Collect(maps.Keys(j.plugins)), func(name string) *data.Schema { return j.plugins[name] }).Err()
}

func schemaCases(t *testing.T) (judges, map[string]string) {
	files := map[string]string{}
	for _, f := range sure(txtar.ParseFile("testdata/schema/cases.txtar")).Files {
		files[f.Name] = string(f.Data)
	}
	return newJudges(t, files["tree.json"]), files
}

func TestSchemaAgreesWithCheck(t *testing.T) {
	j, files := schemaCases(t)
	for name, good := range map[string]bool{"good": true, "bad": false} {
		for line := range strings.Lines(files[name]) {
			if byCheck, bySchema := j.check(line), validate(j.schema, line); (byCheck == nil) != good || (bySchema == nil) != good {
				t.Errorf("%s: %scheck says %v\nthe schema says %v", name, line, byCheck, bySchema)
			}
		}
	}
}

// TestSchemaJudgesShapes puts each shape of value at each place of a few configs.
func TestSchemaJudgesShapes(t *testing.T) {
	j, files := schemaCases(t)
	structural := regexp.MustCompile(`unknown key|cannot take a|has no value|must be a (map|whole number|number)|has no unit|, not a (list|map)|is a (list|map)`)
	shapes := []string{"~", "7", "1.5", "true", "word", `"${env:X}"`, "[]", "[word]", "[[word]]", "{}", "{odd: 1}", "[{odd: 1}]", "{x-odd: 1}"}
	accepted, refused := 0, 0
	for line := range strings.Lines(files["mutated"]) {
		if err := j.check(line); err != nil {
			t.Fatalf("%s%v", line, err)
		}
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(line), &root); err != nil {
			t.Fatal(err)
		}
		eachValue(root.Content[0], func(node *yaml.Node) {
			was := *node
			*node = yaml.Node{Kind: yaml.ScalarNode, Value: "SHAPE"}
			frame := string(sure(yaml.Marshal(&root)))
			*node = was
			for _, shape := range shapes {
				text := strings.Replace(frame, "SHAPE", shape, 1)
				switch byCheck, bySchema := j.check(text), validate(j.schema, text); {
				case byCheck == nil && bySchema != nil:
					t.Errorf("%sonly the schema refuses it: %v", text, bySchema)
				case byCheck == nil:
					accepted++
				case bySchema != nil:
					refused++
				case structural.MatchString(byCheck.Error()):
					t.Errorf("%sonly check refuses it: %v", text, byCheck)
				}
			}
		})
	}
	t.Logf("both accept %d and wantFailure %d", accepted, refused)
	if accepted == 0 || refused == 0 {
		t.Error("nothing was compared")
	}
}

func eachValue(node *yaml.Node, visit func(*yaml.Node)) {
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			visit(child)
			eachValue(child, visit)
		}
	}
}

func TestSchemaDescribesEveryKey(t *testing.T) {
	seen := map[*jsonschema.Schema]bool{}
	var walk func(path string, s *jsonschema.Schema)
	walk = func(path string, s *jsonschema.Schema) {
		if s == nil || seen[s] {
			return
		}
		seen[s] = true
		for key, value := range s.Properties {
			walk(path+"."+key, value)
			if value.Description == "" {
				t.Errorf("%s.%s has no description", path, key)
			}
		}
		item, _ := s.Items.(*jsonschema.Schema)
		named, _ := s.AdditionalProperties.(*jsonschema.Schema)
		for _, inner := range append(slices.Clone(s.AnyOf), s.Ref, item, named) {
			walk(path, inner)
		}
	}
	walk("", compileForEditor(t, []byte(succeed(t, "schema"))))
	if len(seen) < 100 {
		t.Errorf("only %d parts were reached", len(seen))
	}
}
