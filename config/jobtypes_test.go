package config

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

func parseJobsFile(text string) (*Config, error) {
	return Parse(&Source{Abs: "/jobs.yaml", Files: []File{{Name: "jobs.yaml", Content: []byte(text)}}})
}

func TestAJobNamesAJobType(t *testing.T) {
	for plugin, want := range map[string]string{
		"billing/invoice":   "",
		"billing":           `the plugin "billing" needs a job type; use billing/invoice or billing/refund`,
		"billing/invoce":    `the plugin "billing" has no job type "invoce"`,
		"exec/x":            `the plugin "exec" has no job type "x"; use exec`,
		"other/x":           `no plugin named "other"`,
		"exec/":             "is not the name of a plugin",
		"billing/invoice/x": "is not the name of a plugin",
	} {
		cfg, err := parseJobsFile("jobs: [{name: a, plugin: " + plugin + "}]")
		if err == nil {
			err = cfg.CheckPlugins([]string{"exec", "billing/refund", "billing/invoice"}, func(string) *data.Schema { return nil }).Err()
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", plugin, err, want)
		}
	}
}

func TestAPIPluginsAllowJobTypes(t *testing.T) {
	cfg, err := parseJobsFile("api: {plugins: [billing, crm/sync]}\njobs: []")
	if err != nil {
		t.Fatal(err)
	}
	for plugin, allowed := range map[string]bool{"billing/invoice": true, "crm/sync": true, "crm/purge": false, "crm": false, "billing/": false} {
		if _, err := cfg.CompileJob(&JobSpec{Name: "a", Plugin: plugin, Data: []byte("{}")}); (err == nil) != allowed {
			t.Errorf("%s: %v", plugin, err)
		}
	}
}
