package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func TestZoneFiles(t *testing.T) {
	dir := t.TempDir()
	// A version 1 file with one offset, of an hour, and no transitions.
	counts := strings.Repeat("\x00", 16) + "\x00\x00\x00\x01\x00\x00\x00\x04"
	write(t, filepath.Join(dir, "copy"), "TZif"+strings.Repeat("\x00", 16)+counts+"\x00\x00\x0e\x10\x00\x00CET\x00")
	write(t, filepath.Join(dir, "text"), "Europe/Berlin\n")
	write(t, filepath.Join(dir, "empty"), "")
	must(t, os.Symlink("/usr/share/zoneinfo/Europe/Stokholm", filepath.Join(dir, "link")))

	t.Setenv("TZ", ":"+filepath.Join(dir, "copy"))
	zone, problem := MachineZone()
	if _, offset := time.Now().In(zone).Zone(); problem != nil || zone.String() != unnamedZone || offset != 3600 {
		t.Errorf("a copied zone file gives %v at %d, and %v", zone, offset, problem)
	}
	for name, says := range map[string]string{
		"text": "not a time zone file", "empty": "not a time zone file", "link": "no such file", "missing": "no such file", "": "not a regular file",
	} {
		t.Setenv("TZ", filepath.Join(dir, name))
		if zone, problem := MachineZone(); zone != schedule.UnknownZone || problem == nil || !strings.Contains(problem.Cause, says) {
			t.Errorf("%q gives %v, %v; want %q", name, zone, problem, says)
		}
	}
}

func TestUnknownZoneIsStoredInTheSource(t *testing.T) {
	_, src := loadNode(t, "Europe/Stokholm", "jobs.yaml", "scheduler: {name: c}\nstore: {type: postgres, url: '${env:URL}'}\n"+
		"jobs: [{name: a, command: x, cron: '0 3 * * *'}, {name: b, command: x, every: 1h}]")
	t.Setenv("TZ", "UTC")
	cfg, err := Parse(src)
	must(t, err)
	if !strings.Contains(cfg.Jobs[0].Refusals.Error(), "Europe/Stokholm") || len(cfg.Jobs[1].Refusals) > 0 {
		t.Errorf("the refusals are %q and %q", cfg.Jobs[0].Refusals, cfg.Jobs[1].Refusals)
	}
	for cron, want := range map[string]int{"0 3 * * *": 1, "CRON_TZ=UTC 0 3 * * *": 0} {
		added, err := cfg.CompileTrigger(cfg.Jobs[1], &TriggerSpec{Name: "t", Cron: cron})
		must(t, err)
		if len(added.Refusals) != want {
			t.Errorf("an added %s has the refusals %q", cron, added.Refusals)
		}
	}
}
