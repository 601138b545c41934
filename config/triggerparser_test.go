package config_test

import (
	"fmt"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/input"
)

func parseJobs(tb testing.TB, jobs string) *config.Config {
	tb.Helper()
	cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(jobs)}}})
	if err != nil {
		tb.Fatal(err)
	}
	return cfg
}

func TestATriggerIsNotAffectedByThoseCompiledBeforeIt(t *testing.T) {
	const jobs = `
scheduler: {timezone: UTC}
jobs: [{name: plain, command: x}, {name: tokyo, command: x, timezone: Asia/Tokyo, misfire: skip}]`
	specs := []config.TriggerSpec{
		{Name: "a/b", Every: "1h", Days: []string{"mon"}, Between: "09:00-17:00", Priority: new(9), Jitter: "1s", Misfire: "fire-all"},
		{Name: "daily", Cron: "0 9 * * *"},
		{Name: "invalid", Cron: "0 9 * * *", Misfire: "never"},
		{Name: "berlin", Cron: "0 9 * * *", Timezone: "Europe/Berlin"},
		{Name: "empty"},
	}
	describe := func(cfg *config.Config, job int, spec *config.TriggerSpec) string {
		def, err := cfg.CompileTrigger(cfg.Jobs[job], spec)
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(def.Name, def.Schedule.Key(), def.Misfire, def.Priority, def.Jitter)
	}
	shared := parseJobs(t, jobs)
	for i := range 2 * len(specs) {
		job := i % 2
		spec := &specs[i%len(specs)]
		if got, want := describe(shared, job, spec), describe(parseJobs(t, jobs), job, spec); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// A paged trigger is compiled each time that it is due.
func BenchmarkCompileTrigger(b *testing.B) {
	cfg := parseJobs(b, `jobs: [{name: report, command: x, inputs: {customer: {type: integer}}, partition_by: customer}]`)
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
