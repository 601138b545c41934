package app_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestTheOpenAPIDocumentHasEnumsAndExamplesThatWork(t *testing.T) {
	t.Parallel()
	s := newSite(t, `api: {plugins: [http]}
jobs: [{name: report, command: "true", cron: 0 3 1 1 *, inputs: [customer], partition_by: customer}]`).start()
	var document struct {
		Paths map[string]struct {
			Post struct {
				RequestBody struct {
					Content map[string]struct{ Example json.RawMessage }
				}
			}
		}
		Components struct {
			Schemas map[string]struct {
				Properties map[string]struct{ Enum []string }
			}
		}
	}
	_, text := send(t, s.Client, http.MethodGet, client.Prefix+"/openapi.json", "")
	must(t, json.Unmarshal([]byte(text), &document))

	for _, want := range [][3]string{{"Why", "cause", "pool-full"}, {"Run", "reason", "timeout"}, {"TriggerDefinition", "misfire", "fire-all"}} {
		if enum := document.Components.Schemas[want[0]].Properties[want[1]].Enum; !slices.Contains(enum, want[2]) {
			t.Errorf("%s.%s has the values %q", want[0], want[1], enum)
		}
	}
	const stop = client.Prefix + "/stop"
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(document.Paths)), func(path string) bool { return path == stop })
	for _, path := range append(paths, stop) {
		for _, content := range document.Paths[path].Post.RequestBody.Content {
			if status, reply := send(t, s.Client, http.MethodPost, path, string(content.Example)); status != http.StatusOK {
				t.Errorf("the example of %s, %s, gets %s", path, content.Example, reply)
			}
		}
	}
}
