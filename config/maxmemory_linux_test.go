package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMaxMemoryIsRefusedWhereItCannotBeEnforced(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sidereal-plugin-docker"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		`jobs: [{name: a, command: x, max_memory: 1GiB}]`:                            "",
		`jobs: [{name: a, plugin: http, max_memory: 1GiB}]`:                          `1:32: max_memory limits a command, and cannot be enforced for the plugin "http"`,
		`{plugins: {dir: .}, jobs: [{name: a, plugin: docker, max_memory: 1GiB}]}`:   `cannot be enforced for the plugin "docker"`,
		`jobs: [{name: a, command: x, max_memory: 500}]`:                             "must be a number with a unit",
		`{defaults: {max_memory: 1GiB}, jobs: [{name: a, plugin: http, every: 1m}]}`: "max_memory",
	} {
		cfg, err := Parse(&Source{Abs: filepath.Join(dir, "jobs.yaml"), Files: []File{{Name: "jobs.yaml", Content: []byte(text)}}})
		if want == "" && (err != nil || cfg.Jobs[0].MaxMemory != 1<<30) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
