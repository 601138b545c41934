package worker

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func TestDataFollowsThePluginsVersion(t *testing.T) {
	w := New(Options{})
	r := &call{definition: config.NewJob(""), run: &run{worker: w, configState: &configState{}}}
	r.configState.cacheSpace.Store(2)
	r.data = &data.Value{Kind: data.Map, Fields: []data.Field{{Key: "n", Value: &data.Value{Kind: data.Plain, Text: "010"}}}}
	p := &pluginhost.Plugin{Name: "odd"}
	for wanted, want := range map[string]string{"string": `{"n":"010"}`, "integer": `{"n":10}`} {
		schema := []byte(`{"properties":{"n":{"type":"` + wanted + `"}}}`)
		first, err := r.render(t.Context(), p, schema)
		if string(first) != want {
			t.Fatalf("as %s: %s, %v", wanted, first, err)
		}
		if again, _ := r.render(t.Context(), p, schema); &again[0] != &first[0] {
			t.Error("constant data was rendered twice")
		}
	}
	if _, err := r.render(t.Context(), p, []byte(`{"type":5}`)); err == nil || !strings.Contains(err.Error(), `plugin "odd"`) {
		t.Errorf("a bad schema: %v", err)
	}
}
