package exec

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// The config knows this plugin's keys and variables by a copy, so that it can refuse them with a line number.
func TestConfigRefusesTheKeysThatARunWould(t *testing.T) {
	var schema struct{ Properties map[string]json.RawMessage }
	text, err := sdk.SchemaOf(new(Job))
	if err != nil || json.Unmarshal([]byte(text), &schema) != nil {
		t.Fatal(text, err)
	}
	// Beside its upper case, a key is allowed only if it is the plugin's own.
	cases := [][]string{{""}, {"größe"}, {"ſ"}, {"1st"}}
	for _, key := range slices.AppendSeq([]string{"env", "dir", "stdin", "shell", "user", "other"}, maps.Keys(schema.Properties)) {
		cases = append(cases, []string{key, strings.ToUpper(key)})
	}
	for c := ' '; c <= '~'; c++ {
		key := "a" + string(c) + "b"
		cases = append(cases, []string{key}, []string{key, "A_B"})
	}
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	for _, keys := range cases {
		fields := map[string]any{"command": "true"}
		for _, key := range keys {
			fields[key] = "x"
			if key == "env" {
				fields[key] = map[string]string{}
			}
		}
		data, _ := json.Marshal(fields)
		var job Job
		if err := sdk.Decode(data, &job); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, fmt.Appendf(nil, "jobs: [{name: a, plugin: exec, data: %s}]", data), 0o600); err != nil {
			t.Fatal(err)
		}
		_, byRun := command.Variables(new(sdk.Run), job.Env, job.Data)
		if _, _, byConfig := config.Load(path); (byRun == nil) != (byConfig == nil) {
			t.Errorf("with the keys %q, a run says %v and the config %v", keys, byRun, byConfig)
		}
	}
}
