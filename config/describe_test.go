package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// describe leaves out the settings that are at their defaults.
func describe(cfg *Config) []string {
	var lines []string
	s := cfg.Scheduler
	settings := fmt.Sprintf("{%s%s %v %v %v %s} {%s%s} %v %v %s", s.Name, unless("node", s.Node, ""), s.Timezone, s.MisfireThreshold, s.ShutdownTimeout, s.WaitFor,
		cfg.Store.Type, unless("with", cfg.Store, Store{Type: cfg.Store.Type}), cfg.History, cfg.Pools, strings.Replace(cfg.PluginDir, cfg.Dir, ".", 1))
	if settings != "{sidereal UTC 1m0s 25s } {sqlite} {720h0m0s 0 1GiB} map[default:10] ./plugins" {
		lines = append(lines, "settings "+settings)
	}
	if cfg.API.Pos.Line > 0 {
		lines = append(lines, fmt.Sprintf("api %+v", cfg.API))
	}
	for _, job := range cfg.Jobs {
		lines = append(lines, fmt.Sprintf("job %s: %s %s%s%s%s%s", job.Key, job.Plugin, show(job.Data),
			unless("pool", job.Pool, DefaultPool), unless("timeout", job.Timeout, 0), unless("description", job.Description, ""), describeRuns(job)))
		lines = append(lines, describeRequestTriggers(job)...)
		for _, t := range job.Triggers {
			lines = append(lines, fmt.Sprintf("  %s%s%s%s%s%s%s", t.Schedule.Describe(), unless("name", t.Name, ""), unless("calendar", t.Calendar, ""),
				unless("misfire", t.Misfire, MisfireFireOnce), unless("priority", t.Priority, 5), unless("jitter", t.Jitter, 0), unless("data", show(t.Data), show(job.Data))))
		}
	}
	if len(cfg.Secrets) > 0 {
		lines = append(lines, fmt.Sprint("secrets ", cfg.Secrets))
	}
	return lines
}

func describeRuns(job *Job) string {
	return unless("overlap", job.Overlap, OverlapWait) + unless("retry", job.Retry, Retry{}) + unless("recover", job.Recover, false) +
		unless("paused", job.Paused, false) + unless("inputs", fmt.Sprint(job.Inputs), "[]") + unless("expect", job.ExpectSuccessWithin, 0) +
		unless("ping", job.Ping, "") + unless("priority", job.Priority, 5) +
		unless("limits", fmt.Sprint(job.Limits), "[]") + unless("run_on", job.RunOn.String(), "") +
		unless("for_each", formatForEach(job.ForEach), "") + unless("partition_by", job.PartitionBy, "") + unless("each_node", job.EachNode, false)
}

func describeRequestTriggers(job *Job) (lines []string) {
	add := func(c RequestTrigger, own ...any) {
		lines = append(lines, fmt.Sprintf("  %s: %s %v%s%s%s", c.Label, c.Description, own,
			unless("priority", c.Priority, 5), unless("own", show(c.Own), "{}"), unless("data", show(c.Data), show(job.Data))))
	}
	for _, after := range job.After {
		add(after.RequestTrigger, strings.Join(after.ParentKeys(), " "), after.Statuses)
	}
	for _, watch := range job.Watches {
		add(watch.RequestTrigger, watch.Glob, watch.Settle)
	}
	if l := job.Listener; l != nil {
		lines = append(lines, fmt.Sprintf("  hears %v match=%v except=%v veto=%v backlog=%d", l.Events, l.Match, l.Except, l.Veto, l.Backlog))
		if l.RemindEvery > 0 {
			lines = append(lines, fmt.Sprint("  reminds every ", l.RemindEvery))
		}
	}
	return lines
}

func unless[T comparable](name string, value, usual T) string {
	if value == usual {
		return ""
	}
	return fmt.Sprintf(" %s=%v", name, value)
}

func show(v *data.Value) string {
	var parts []string
	switch {
	case v == nil:
		return "{}"
	case v.Kind == data.Null:
		return "null"
	case v.Kind == data.Plain:
		return v.Text
	case v.Kind == data.Quoted:
		return strconv.Quote(v.Text)
	case v.Kind == data.List:
		for _, item := range v.Items {
			parts = append(parts, show(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for _, f := range v.Fields {
		parts = append(parts, f.Key+": "+show(f.Value))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
