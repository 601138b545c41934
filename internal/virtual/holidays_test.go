package virtual

import (
	"fmt"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
)

// An upgrade that corrects a holiday is a restart with other dates. Monday
// 8 March 2027 is a holiday in DE-MV and not in DE-HH, which have the same other days.
func TestRestartWithOtherHolidaysRunsEachTimeOnce(t *testing.T) {
	first := time.Date(2027, time.March, 4, 0, 0, 0, 0, time.UTC)
	end := first.AddDate(0, 0, 9)
	for _, places := range [][2]string{{"DE-HH", "DE-MV"}, {"DE-MV", "DE-HH"}} {
		for _, move := range []string{"earlier", "later"} {
			for _, outage := range []time.Duration{time.Minute, 30 * time.Hour} {
				for stop := first.Add(time.Hour); stop.Day() < 11; stop = stop.Add(6 * time.Hour) {
					var runs []time.Time
					node := &Node{Name: "one", Store: memory.New(), Now: first}
					node.Work = func(start *model.Start) (time.Duration, model.Result) {
						runs = append(runs, start.ScheduledAt)
						return 0, model.Result{Status: model.Succeeded}
					}
					runWithHolidays(t, node, places[0], move, stop)
					node.Crash()
					node.Now = stop.Add(outage)
					runWithHolidays(t, node, places[1], move, end)
					if len(runs) != 1 {
						t.Errorf("%v with %s, stopped at %s for %s: want one run, got %v", places, move, stop, outage, runs)
					}
				}
			}
		}
	}
}

// runWithHolidays starts the node with a job for Mondays, and runs it until the given time.
func runWithHolidays(t *testing.T, node *Node, place, move string, until time.Time) {
	t.Helper()
	text := fmt.Sprintf(`
scheduler: {timezone: UTC}
calendars: {closed: {weekdays: [sat, sun], holidays: %s}}
jobs: [{name: weekly, command: x, cron: 0 9 * * mon, exclude: closed, on_excluded: %s}]`, place, move)
	cfg, err := config.Parse(&config.Source{
		Path: "jobs.yaml", Abs: "/jobs.yaml", ReadAt: node.Now, Files: []config.File{{Name: "jobs.yaml", Content: []byte(text)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := node.Start(t.Context(), cfg); err != nil {
		t.Fatal(err)
	}
	if err := node.RunUntil(t.Context(), until); err != nil {
		t.Fatal(err)
	}
}
