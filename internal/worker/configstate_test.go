package worker

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// installAs writes the drop-in "tool", which serves one of the built-in plugins.
func (r *fixture) installAs(t *testing.T, builtin string) {
	t.Helper()
	self, err := os.Executable()
	dir := filepath.Join(r.dir, "plugins")
	script := "#!/bin/sh\nexec '" + self + "' serve-plugin " + builtin + "\n"
	if err := errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "sidereal-plugin-tool"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func TestRunGetsThePluginVersionOfItsConfig(t *testing.T) {
	t.Parallel()
	r := newFixture(t)
	r.installAs(t, "exec")
	start := r.load(t, "jobs: [{name: a, plugin: tool, data: {command: 'true'}}]")
	start.Config = r.cfg
	if result := r.run(t, start); result.Status != model.Succeeded {
		t.Fatalf("before the upgrade: %+v", result)
	}

	// The new version takes other data. Two configs arrive before the engine has applied either.
	r.installAs(t, "mail")
	second, third := *r.cfg, *r.cfg
	r.SetConfig(&second, r.opts.Plugins.Candidates(t.Context(), r.cfg.PluginDir)...)
	r.SetConfig(&third)
	if result := r.run(t, start); result.Status != model.Succeeded {
		t.Errorf("a run of the old config: %+v", result)
	}
	start.Config = &second
	if result := r.run(t, start); !strings.Contains(result.Error, `unknown key "command"`) {
		t.Errorf("a run of the new config: %+v", result)
	}
}
