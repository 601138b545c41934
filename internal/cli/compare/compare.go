// Package compare finds the differences between two configs: in their settings,
// their jobs, and their future scheduled times.
package compare

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Verb says what an edit does to something.
type Verb string

// The verbs.
const (
	Added   Verb = "added"
	Removed Verb = "removed"
	Changed Verb = "changed"
)

// Change is one value before and after the edit. Old or New is empty if the value is
// absent, secret, or too complex to show.
type Change struct {
	// Key is its path in the file, such as history.keep or data.env.MODE.
	Key  string `json:"key"`
	Verb Verb   `json:"change"`
	// Trigger is the label of the trigger that has the key.
	Trigger string `json:"trigger,omitempty"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
}

// Job is what an edit does to one job.
type Job struct {
	Key      string
	Listener bool
	Verb     Verb
	Changes  []Change
	Times
	// timed is true if either version has a schedule.
	timed bool
}

// Report lists everything that an edit changes. Jobs has the added and changed jobs
// in the order of the new file, followed by the removed jobs.
type Report struct {
	Settings []Change
	Jobs     []Job
}

// Configs compares two configs, and their times after window.From up to and
// including window.Until. maxListed bounds each job's lists of gained and lost times.
func Configs(before, after *config.Config, window schedule.Period, maxListed int) Report {
	unmatched := make(map[string]*config.Job, len(before.Jobs))
	renamed := map[*config.Job]*config.Job{}
	for _, job := range before.Jobs {
		unmatched[job.Key] = job
		if next := after.Successor(before, job.Key); next != nil && next.Key != job.Key {
			renamed[next] = job
		}
	}
	report := Report{Settings: settings(before, after)}
	var edits []edit
	add := func(key string, verb Verb, old, updated *config.Job) {
		report.Jobs = append(report.Jobs, Job{
			Key: key, Verb: verb, Changes: jobChanges(old, updated),
			Listener: old.Listener != nil || updated.Listener != nil, timed: len(old.Triggers)+len(updated.Triggers) > 0,
		})
		edits = append(edits, newEdit(old, updated))
	}
	for _, job := range after.Jobs {
		old := cmp.Or(unmatched[job.Key], renamed[job])
		if old == nil {
			add(job.Key, Added, config.NewJob(""), job)
			continue
		}
		if old.Digest != job.Digest {
			add(job.Key, Changed, old, job)
		}
		delete(unmatched, old.Key)
	}
	for _, job := range before.Jobs {
		if unmatched[job.Key] != nil {
			add(job.Key, Removed, job, config.NewJob(""))
		}
	}
	for i, times := range compareTimes(edits, window, maxListed) {
		report.Jobs[i].Times = times
	}
	return report
}

// changes collects the values that differ.
type changes []Change

func (c *changes) add(key, old, updated string) {
	verb := Changed
	switch {
	case old == updated:
		return
	case old == "":
		verb = Added
	case updated == "":
		verb = Removed
	}
	*c = append(*c, Change{Key: key, Verb: verb, Old: old, New: updated})
}

func settings(a, b *config.Config) (c changes) {
	c.add("scheduler.name", a.Scheduler.Name, b.Scheduler.Name)
	c.add("scheduler.node", a.Scheduler.Node, b.Scheduler.Node)
	c.add("scheduler.timezone", a.Scheduler.Timezone.String(), b.Scheduler.Timezone.String())
	c.add("scheduler.misfire_threshold", schedule.FormatDuration(a.Scheduler.MisfireThreshold), schedule.FormatDuration(b.Scheduler.MisfireThreshold))
	c.add("scheduler.shutdown_timeout", schedule.FormatDuration(a.Scheduler.ShutdownTimeout), schedule.FormatDuration(b.Scheduler.ShutdownTimeout))
	c.addURL("scheduler.wait_for", a.Scheduler.WaitFor, b.Scheduler.WaitFor)
	c.add("store.type", string(a.Store.Type), string(b.Store.Type))
	c.addSecret("store.url", a.Store.URL, b.Store.URL)
	if a.Store.Type == b.Store.Type {
		c.add("store.leader_lease", formatOptionalDuration(a.Store.LeaderLease), formatOptionalDuration(b.Store.LeaderLease))
		c.add("store.node_timeout", formatOptionalDuration(a.Store.NodeTimeout), formatOptionalDuration(b.Store.NodeTimeout))
	}
	c.add("history.keep", schedule.FormatDuration(a.History.Keep), schedule.FormatDuration(b.History.Keep))
	c.add("history.max_runs", maxRuns(a), maxRuns(b))
	c.add("history.max_size", a.History.MaxSize.String(), b.History.MaxSize.String())
	c.addPath("plugins.dir", a, b, func(cfg *config.Config) string { return cfg.PluginDir })
	c.addAPI(a, b)
	for _, name := range union(a.Pools, b.Pools) {
		c.add("thread_pools."+name+".size", poolSize(a, name), poolSize(b, name))
	}
	for _, name := range union(a.Limits, b.Limits) {
		c.add("limits."+name, a.Limits[name].String(), b.Limits[name].String())
	}
	old, updated := calendars(a), calendars(b)
	for _, name := range union(old, updated) {
		if old[name] != nil && updated[name] != nil && old[name].Digest() != updated[name].Digest() {
			c = append(c, Change{Key: "calendars." + name, Verb: Changed})
		}
	}
	return c
}

// addPath compares paths relative to each config's folder, because the two configs are often in different folders.
func (c *changes) addPath(key string, a, b *config.Config, pathOf func(*config.Config) string) {
	relative := func(cfg *config.Config) string {
		path, _ := filepath.Rel(cfg.Dir, pathOf(cfg)) // Only a path that is not set fails.
		return path
	}
	if pathOf(a) != pathOf(b) {
		c.add(key, relative(a), relative(b))
	}
}

func poolSize(cfg *config.Config, name string) string {
	if size, ok := cfg.Pools[name]; ok {
		return strconv.Itoa(size)
	}
	return ""
}

// calendars returns the calendars that triggers use. Starting or ceasing to use one is reported as a change of the trigger.
func calendars(cfg *config.Config) map[string]*schedule.Calendar {
	used := map[string]*schedule.Calendar{}
	for _, job := range cfg.Jobs {
		for _, t := range job.Triggers {
			for _, name := range cfg.CalendarNames(t.Calendar) {
				used[name] = cfg.Calendars[name]
			}
		}
	}
	return used
}

func union[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// formatOptionalDuration returns "" for a duration that is not set.
func formatOptionalDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return schedule.FormatDuration(d)
}

func maxRuns(cfg *config.Config) string {
	if cfg.History.MaxRuns == 0 {
		return "no limit"
	}
	return strconv.Itoa(cfg.History.MaxRuns)
}
