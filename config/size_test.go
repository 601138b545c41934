package config_test

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

func TestHistoryMaxSize(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                "1GiB",
		"store: {type: memory}":           "64MiB",
		"history: {max_size: 500MiB}":     "500MiB",
		"history: {max_size: 1.5 gib}":    "1536MiB",
		"history: {max_size: 2GB}":        "2GB",
		"history: {max_size: 1000001B}":   "1000001B",
		"history: {max_size: 500}":        `jobs.yaml:1:21: max_size must be a number with a unit, not "500"`,
		"history: {max_size: 500m}":       `jobs.yaml:1:21: max_size must be a number with a unit, not "500m"`,
		"history: {max_size: -1GiB}":      `jobs.yaml:1:21: max_size must be a number with a unit, not "-1GiB"`,
		"history: {max_size: 500kB}":      "jobs.yaml:1:21: max_size must be from 1MB to 1000TiB",
		"history: {max_size: 99999999TB}": "jobs.yaml:1:21: max_size must be from 1MB to 1000TiB",
	} {
		file := config.File{Name: "jobs.yaml", Content: []byte(settings + "\njobs: [{name: a, command: x}]")}
		var got string
		if cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{file}}); err != nil {
			got, _, _ = strings.Cut(err.Error(), ";")
		} else {
			got = cfg.History.MaxSize.String()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}
