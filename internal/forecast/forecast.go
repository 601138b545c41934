// Package forecast prints the result of a simulation: a timeline, and then the
// totals of each job, pool and limit.
package forecast

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

// Style says how a forecast is printed.
type Style struct {
	// Lines is how many runs the timeline shows, and how many problems. Zero means all.
	Lines    uint
	Coloured bool
}

// Print simulates the plan and writes what happened.
func Print(ctx context.Context, w *bufio.Writer, plan virtual.Forecast, style Style) error {
	zone := plan.Config.Scheduler.Timezone
	fmt.Fprintf(w, "From %s to %s:\n\n", show.Time(plan.From, zone), show.Time(plan.Until, zone))
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	timeline := newTimeline(w, plan, style, stop)
	totals, err := simulate(ctx, plan, timeline)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	timeline.end()
	if len(plan.Config.Jobs) == 0 {
		return nil
	}
	fmt.Fprintln(w)
	totals.jobTable(style).Print(w)
	fmt.Fprintln(w)
	totals.poolTable(style).Print(w)
	if err := totals.suggestPoolSizes(ctx, w); err != nil || len(totals.limits) == 0 {
		return err
	}
	fmt.Fprintln(w)
	totals.limitTable(style).Print(w)
	return totals.suggestLimits(ctx, w)
}

func (s *simulation) jobTable(style Style) *show.Table {
	table := show.NewTable(style.Coloured, "JOB", "POOL", "TAKES", "RUNS", "RETRIES", "TIMED OUT", "REPLACED", "INTERRUPTED", "MISSED", "SKIPPED", "WORST WAIT")
	for _, def := range s.plan.Config.Jobs {
		job := s.jobs[def.Key]
		colour := show.Plain
		takes := ""
		if duration := s.plan.Takes(def); duration > 0 {
			takes = show.Duration(duration)
		}
		if job.timedOut+job.interrupted+job.replaced > 0 || len(job.missed) > 0 {
			colour = show.Yellow
		}
		table.Add(colour, def.Key, def.Pool, takes, strconv.FormatInt(job.runs, 10),
			unlessZero(job.retries), unlessZero(job.timedOut), unlessZero(job.replaced), unlessZero(job.interrupted),
			cmp.Or(job.missed.String(), "0"), job.skipped.String(), show.Duration(job.worstWait))
	}
	return table
}

func unlessZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

// String returns "3 (down)" or "5 (3 down, 2 overlap)", and is empty for none.
func (b byReason) String() string {
	var total int64
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(b)) {
		total += b[reason]
		if len(b) == 1 {
			return fmt.Sprintf("%d (%s)", total, reason)
		}
		parts = append(parts, fmt.Sprintf("%d %s", b[reason], reason))
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("%d (%s)", total, strings.Join(parts, ", "))
}

func (s *simulation) poolTable(style Style) *show.Table {
	table := show.NewTable(style.Coloured, "POOL", "SIZE", "PEAK", "AVERAGE", "FULL FOR")
	for _, name := range slices.Sorted(maps.Keys(s.pools)) {
		pool := s.pools[name]
		table.Add(show.Plain, name, strconv.Itoa(pool.size), strconv.Itoa(pool.peak), s.average(pool), show.Duration(pool.full))
	}
	return table
}

// average returns the average number of runs in progress.
func (s *simulation) average(u *usage) string {
	seconds := max(s.plan.Until.Sub(s.plan.From), time.Millisecond).Seconds()
	return strconv.FormatFloat(u.slotSeconds/seconds, 'f', 2, 64)
}

// simulateWith simulates the plan again with another config. That can be slow, so it first flushes the output.
func (s *simulation) simulateWith(ctx context.Context, w *bufio.Writer, cfg *config.Config) (*simulation, error) {
	if err := w.Flush(); err != nil {
		return nil, err
	}
	plan := s.plan
	plan.Config = cfg
	return simulate(ctx, plan, noObserver{})
}

// suggestPoolSizes prints the size that each full pool would need. It finds that by
// simulating the plan again with unlimited pools.
func (s *simulation) suggestPoolSizes(ctx context.Context, w *bufio.Writer) error {
	if !s.hasDurations {
		fmt.Fprintln(w, "\nRuns took no time in this simulation. To size a pool, give their durations with --takes JOB=5m.")
		return nil
	}
	cfg := *s.plan.Config
	cfg.Pools = maps.Clone(cfg.Pools)
	var full []string
	for _, name := range slices.Sorted(maps.Keys(s.pools)) {
		if s.pools[name].full > 0 {
			full = append(full, name)
			cfg.Pools[name] = math.MaxInt
		}
	}
	if full == nil {
		return nil
	}
	demand, err := s.simulateWith(ctx, w, &cfg)
	if err != nil {
		return err
	}
	gap := "\n"
	for _, name := range full {
		if needed := demand.pools[name].peak; needed > s.pools[name].size {
			fmt.Fprintf(w, "%sWith size %d, no run would wait for a slot in pool %s.\n", gap, needed, show.Text(name))
			gap = ""
		}
	}
	return nil
}
