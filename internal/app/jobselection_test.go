package app

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

func TestAnEditSelectsOnlyTheJobsThatItAffects(t *testing.T) {
	const (
		backup = "  - {name: backup, command: ./backup}\n"
		remind = "  - {name: remind, command: ./remind, inputs: [user]}\n"
		before = "jobs:\n" + backup + remind
	)
	var many strings.Builder
	for i := range maxSelectedKeys + 1 {
		fmt.Fprintf(&many, "  - {name: new%d, command: ./new}\n", i)
	}
	parse := func(t *testing.T, text string) *config.Config {
		t.Helper()
		cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}}})
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	for _, c := range []struct {
		name, after string
		want        jobSelection
	}{
		{"a comment", "# The jobs.\n" + before, nil},
		{"a changed job", "jobs:\n" + backup + "  - {name: remind, command: ./remind}\n", jobSelection{"remind"}},
		{"a removed job", "jobs:\n" + remind, jobSelection{"backup"}},
		{"a renamed job", "jobs:\n" + remind + "  - {name: dump, renamed_from: backup, command: ./backup}\n", jobSelection{"backup", "dump"}},
		{"many new jobs", before + many.String(), allJobs},
		{"the defaults", "defaults: {timeout: 1m}\n" + before, allJobs},
		{"the plugins for added jobs", "api: {plugins: [http]}\n" + before, allJobs},
		{"a calendar", "calendars: {closed: {dates: [2030-01-01]}}\n" + before, allJobs},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := affectedJobs(parse(t, before), parse(t, c.after)); !slices.Equal(got, c.want) {
				t.Errorf("selected %q, want %q", got, c.want)
			}
		})
	}
}
