package core

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// rig steps a State directly, with no store, so it pages no triggers.
// Its clock starts at midnight UTC on 4 January 2027.
type rig struct {
	testing.TB
	*State
	now time.Time
}

func newRig(tb testing.TB, yaml string) *rig {
	id := Identity{Node: "test", Session: 1, Paging: PagingLimits{UnpagedTriggers: math.MaxInt32}}
	r := &rig{TB: tb, State: New(id, model.Snapshot{}), now: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)}
	r.give(Inputs{Config: r.parse(yaml)})
	return r
}

func (r *rig) parse(yaml string) *config.Config {
	r.Helper()
	content := "scheduler: {timezone: UTC}\napi: {plugins: [http]}\n" + yaml
	cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(content)}}, ReadAt: r.now})
	if err != nil {
		r.Fatal(err)
	}
	return cfg
}

// give makes a step without moving the clock.
func (r *rig) give(in Inputs) *Batch { return r.Step(r.now, in) }

// advance moves the clock, and makes a step.
func (r *rig) advance(d time.Duration) *Batch {
	r.now = r.now.Add(d)
	return r.give(Inputs{Elapsed: d})
}

// do applies commands that must be accepted.
func (r *rig) do(commands ...model.Command) *Batch {
	batch := r.give(Inputs{Commands: commands})
	for _, reply := range batch.Replies {
		if reply.Refusal != nil {
			r.Fatal(reply.Refusal)
		}
	}
	return batch
}

// end gives each of the starts a result with that status.
func (r *rig) end(starts []model.Start, status model.Status) *Batch {
	results := make([]model.Result, len(starts))
	for i := range starts {
		results[i] = model.Result{Ticket: starts[i].Ticket, Status: status, FinishedAt: r.now}
	}
	return r.give(Inputs{Results: results})
}

// numbered returns n lines. In the format, %d is the line's number.
func numbered(n int, format string) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, format+"\n", i)
	}
	return lines.String()
}

func hourlyJobs(n int) string {
	return "jobs:\n" + numbered(n, "- {name: job%06d, command: x, cron: '0 * * * *'}")
}

func repeat(n int, command func(name string) model.Command) (commands []model.Command) {
	for i := range n {
		commands = append(commands, command(fmt.Sprintf("added%06d", i)))
	}
	return commands
}

func addJob(name string) model.Command {
	return model.Command{Verb: model.DoAddJob, NewJob: &config.JobSpec{Name: name, Plugin: "http", Data: json.RawMessage(`{"url": "http://localhost"}`)}}
}

// addTrigger adds an hourly trigger to the first of hourlyJobs.
func addTrigger(name string) model.Command {
	return model.Command{Verb: model.DoAddTrigger, Job: "job000000", NewTrigger: &config.TriggerSpec{Name: name, Cron: "30 * * * *"}}
}
