package config

import (
	"slices"
	"strings"
	"testing"
)

func TestAddedJobCannotUseDocker(t *testing.T) {
	cfg := mustParse(t, "api: {plugins: [docker]}\njobs: []")
	_, err := cfg.CompileJob(decode[JobSpec](t, `{"name": "a", "plugin": "docker", "data": {"image": "a"}}`))
	if err == nil || !strings.Contains(err.Error(), "may not choose a container") {
		t.Errorf("got %v", err)
	}
}

func TestChangedKeysOfAContainerJob(t *testing.T) {
	old := mustParse(t, "jobs: [{name: a, container: web, command: a}]")
	next := mustParse(t, "jobs: [{name: a, image: web, command: b, data: {cpus: 1}}]")
	if got := ChangedKeys(old.Jobs[0], next.Jobs[0]); !slices.Equal(got, []string{"command", "container", "data.cpus", "image"}) {
		t.Errorf("got %q", got)
	}
}

func TestEnvFileInDefaults(t *testing.T) {
	cfg := mustParse(t, `
api: {plugins: [exec]}
defaults: {env_file: .env}
jobs:
  - {name: local, command: a}
  - {name: own, image: a, env_file: [b, a]}
  - {name: none, command: a, env_file: []}
  - {name: other, plugin: http}`)
	added, err := cfg.CompileJob(decode[JobSpec](t, `{"name": "added", "plugin": "exec", "data": {"command": "a"}}`))
	must(t, err)
	want := map[string][]string{"local": {".env"}, "own": {"b", "a"}}
	for _, job := range append(cfg.Jobs, added) {
		if !slices.Equal(job.EnvFiles, want[job.Key]) {
			t.Errorf("%s has the files %q", job.Key, job.EnvFiles)
		}
	}
}
