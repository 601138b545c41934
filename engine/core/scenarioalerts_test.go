package core_test

import (
	"fmt"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// printListenerEvents shows the event that each listener's run gets, after the alerts command.
func (s *scenario) printListenerEvents(batch *core.Batch) {
	for _, start := range batch.Starts {
		e := start.Event
		if !s.alerts || e == nil {
			continue
		}
		words := []string{" ", start.Job.Key, "gets", string(e.Kind), "-", e.Summary()}
		add := func(applies bool, name string, value any) {
			if applies {
				words = append(words, fmt.Sprintf("| %s %v", name, value))
			}
		}
		add(e.AlertKey() != "", "alert_key", e.AlertKey())
		add(e.Run != 0, "run for", short(e.ScheduledAt))
		add(e.Node != "" && e.Node != s.node.Name, "node", e.Node)
		add(e.Key != "", "key", e.Key)
		add(e.Inputs != nil, "inputs", e.Inputs)
		add(e.Output != "", "output", fmt.Sprintf("%q", e.Output))
		s.printLine(words...)
	}
}

func (s *scenario) printAlertStatus() {
	o := s.node.Answer(model.Query{Overview: true}).Overview
	s.printLine(fmt.Sprintf("%d stuck, %d undelivered", o.Stuck, o.Undelivered))
	for _, run := range o.StuckRuns {
		s.printLine("stuck:", run.Job, "for", short(run.ScheduledAt))
	}
	for _, a := range o.UndeliveredAlerts {
		s.printLine("undelivered:", string(a.Event.Kind), a.Event.Job, "by", a.Listener, "("+a.Error+"), next at", short(a.RetryAt))
	}
	if outage := o.LastOutage; outage != nil {
		s.printLine("outage:", short(outage.Since), "to", short(outage.Until), fmt.Sprint(outage.Missed, " times of ", outage.JobCount, " jobs ", outage.Jobs))
		if outage.Incomplete {
			s.printLine("its counts are incomplete")
		}
	}
}

func (s *scenario) addNotice(args []string) {
	e := event.Event{Time: s.node.Now, Kind: event.Kind(args[0]), Node: args[1]}
	if len(args) > 2 {
		e.Plugin = args[2]
	}
	in := s.node.Inputs()
	in.ExternalEvents = append(in.ExternalEvents, e)
}

func (s *scenario) printWaiting() {
	for _, t := range s.node.Answer(model.Query{Overview: true}).Overview.Next {
		if t.WaitReason != "" {
			s.printLine(event.Subject(t.Job, t.Partition), "since", short(t.Next), string(t.WaitReason), t.WaitMessage)
		}
	}
	for _, job := range s.node.Answer(model.Query{List: true}).Jobs {
		for _, t := range job.Triggers {
			if t.WaitReason != "" {
				s.printLine("listed:", job.Key, string(t.WaitReason))
			}
		}
	}
}
