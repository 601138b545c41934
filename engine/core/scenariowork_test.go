package core_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// simulateRun returns the duration and result that the scenario's takes commands have set for a run.
func (s *scenario) simulateRun(start *model.Start) (time.Duration, model.Result) {
	if s.remote(start.Session) {
		return never, model.Result{}
	}
	job := start.Job
	if len(start.Vetoes) > 0 {
		job = start.Vetoes[0]
	}
	name := job.Key
	if _, ok := s.durations[name+":"+start.Trigger]; ok {
		name += ":" + start.Trigger
	}
	if _, ok := s.durations[event.Subject(name, start.Partition)]; ok {
		name = event.Subject(name, start.Partition)
	}
	takes, result := s.durations[name], model.Result{Status: model.Succeeded}
	if job.Timeout > 0 && takes > job.Timeout {
		return job.Timeout, model.Result{Status: model.Failed, Reason: event.ReasonTimeout}
	}
	switch how := s.behaviors[name]; how {
	case "tell":
		s.printLine("it gets", string(must(json.Marshal(start.Inputs))), "from", start.Trigger, "with the last success", short(start.LastSuccessAt))
	case "fail", "fail-for-good", "retry-in-90s":
		result = model.Result{Status: model.Failed, Reason: event.ReasonError, Permanent: how == "fail-for-good"}
		result.OutputTail = "output of " + short(start.StartedAt)
		if how == "retry-in-90s" {
			result.RetryAfter = 90 * time.Second
		}
	case "veto":
		result = model.Result{Status: model.Skipped, Error: "vetoed by " + job.Key}
	case "produce":
		result.Results = map[string]string{"at": short(start.StartedAt)}
	case "consume", "consume-and-fail":
		s.printLine(job.Key, "gets", string(must(json.Marshal(start.ParentResults))))
		if how == "consume-and-fail" {
			result = model.Result{Status: model.Failed, Reason: event.ReasonError}
		}
	case "idle":
		result.Reason = event.ReasonNothingToDo
		fallthrough
	case "count":
		var state struct{ N int }
		_ = json.Unmarshal(start.State, &state) // There is none at first.
		state.N++
		result.State, _ = json.Marshal(state)
	case "chain":
		result.Commands = []model.Command{{Verb: model.DoAddTrigger, Job: job.Key, NewTrigger: &config.TriggerSpec{Name: "again", At: "+1m"}}}
	case "stop":
		result.Commands = []model.Command{{Verb: model.DoRemoveTrigger, Job: job.Key, Trigger: start.Trigger}}
	}
	return takes, result
}

func (s *scenario) parseCommand(args []string) model.Command {
	c := model.Command{Verb: model.Verb(args[0])}
	newTrigger := func() *config.TriggerSpec {
		c.NewTrigger = cmp.Or(c.NewTrigger, &config.TriggerSpec{Name: c.Trigger})
		return c.NewTrigger
	}
	for _, arg := range args[1:] {
		key, value, isSetting := strings.Cut(arg, "=")
		if !isSetting && key != "accepted" {
			c.Job = arg
			continue
		}
		switch key {
		case "trigger":
			c.Trigger = value
		case "partition":
			c.Partition = value
		case "paused":
			newTrigger().Paused = value == "true"
		case "cron":
			newTrigger().Cron = strings.ReplaceAll(value, "_", " ")
		case "request":
			c.Run = s.queuedRequest(value)
		case "key":
			c.Key = value
		case "at":
			c.At = s.time(value)
		case "for":
			c.For = must(time.ParseDuration(value))
		case "reason":
			c.Reason = value
		case "every":
			newTrigger().Every = value
		case "from":
			newTrigger().From = value
		case "once":
			newTrigger().At = s.time(value).Format(time.RFC3339)
		case "start":
			newTrigger().Start = s.time(value).Format(time.RFC3339)
		case "end":
			newTrigger().End = s.time(value).Format(time.RFC3339)
		case "misfire":
			newTrigger().Misfire = value
		case "exclude":
			newTrigger().Exclude = value
		case "input":
			name, text, _ := strings.Cut(value, ":")
			if c.NewTrigger != nil {
				c.NewTrigger.Inputs = map[string]string{name: text}
			} else {
				c.Inputs = map[string]string{name: text}
			}
		case "accepted":
			c.Accepted = true
		case "files":
			for name := range strings.SplitSeq(value, ",") {
				c.Files = append(c.Files, model.SeenFile{Path: model.Path(name), Stamp: "1", PresentSince: c.At})
			}
		default:
			s.Fatalf("unknown setting %q", key)
		}
	}
	if c.Verb == model.DoAddJob {
		c.NewJob = &config.JobSpec{Name: c.Job, Plugin: "http", Data: json.RawMessage(`{"url": "http://localhost"}`)}
	}
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// queuedRequest returns the id of the job's newest queued request.
func (s *scenario) queuedRequest(job string) event.RunID {
	return must(s.store.Runs(s.Context(), store.RunFilter{Job: job, Status: model.Queued}))[0].ID
}
