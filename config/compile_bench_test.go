package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/input"
)

// A paged trigger is compiled each time that it is due.
func BenchmarkCompileTrigger(b *testing.B) {
	path := filepath.Join(b.TempDir(), "jobs.yaml")
	const file = `jobs: [{name: report, command: "true", inputs: {customer: {type: integer}}, partition_by: customer}]`
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		b.Fatal(err)
	}
	cfg, _, err := config.Load(path)
	if err != nil {
		b.Fatal(err)
	}
	specs := make([]config.TriggerSpec, 3600)
	for i := range specs {
		specs[i] = config.TriggerSpec{Name: fmt.Sprint("customer-", i), Cron: fmt.Sprintf("%d %d 9 * * ?", i%60, i/60), Inputs: input.Values{}}
		if err := specs[i].Inputs.Set("customer", i); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := cfg.CompileTrigger(cfg.Jobs[0], &specs[i%len(specs)]); err != nil {
			b.Fatal(err)
		}
	}
}
