package core_test

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// actAsPlugin does what the plugin of a run does. The first argument is JOB or JOB::PARTITION for its latest start,
// with #N for its Nth start. The others are one of these:
//
//	checkpoint JSON
//	progress N
//	show                            prints the state that it started from, and its stored progress and version
//	succeed|fail [K=V] [+ JOB K=V]  ends it, with state, checkpointed (a state), unschedule, version
//	                                or finished (a time).
//	                                Each + begins a run to queue, with the settings of a trigger command.
func (s *scenario) actAsPlugin(args []string) {
	key, number, hasNumber := strings.Cut(args[0], "#")
	nth := len(s.starts[key])
	if hasNumber {
		nth = must(strconv.Atoi(number))
	}
	start := s.starts[key][nth-1]
	switch args[1] {
	case "checkpoint":
		s.node.Do(model.Command{Verb: model.DoCheckpoint, Ticket: &start.Ticket, State: []byte(args[2])})
	case "progress":
		s.node.Do(model.Command{Verb: model.DoReportProgress, Ticket: &start.Ticket, Progress: &model.Progress{Done: int64(must(strconv.Atoi(args[2])))}})
	case "show":
		s.printLine("it started from", string(start.State)+";", describeReports(must(s.store.Run(s.Context(), start.Run)).Detail))
	default:
		in := s.node.Inputs()
		in.Results = append(in.Results, s.parseResult(start.Ticket, args[1:]))
	}
}

func describeReports(detail *model.Detail) string {
	if detail == nil {
		detail = new(model.Detail)
	}
	return "progress " + string(must(json.Marshal(detail.Progress))) + ", version " + strconv.Quote(detail.PluginVersion)
}

func (s *scenario) parseResult(ticket model.Ticket, args []string) model.Result {
	result := model.Result{Ticket: ticket, Status: model.Succeeded, FinishedAt: s.node.Now}
	if args[0] == "fail" {
		result.Status = model.Failed
		result.Reason = event.ReasonError
	}
	parts := strings.Split(strings.Join(args[1:], " "), "+")
	for setting := range strings.FieldsSeq(parts[0]) {
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "state", "checkpointed":
			result.State = []byte(value)
			result.StateCheckpointed = key == "checkpointed"
		case "unschedule":
			result.Unschedule = model.Unschedule(value)
			result.Permanent = true
		case "finished":
			result.FinishedAt = s.parseCommand([]string{"trigger", "job", "at=" + value}).At
		case "version":
			result.PluginVersion = value
		default:
			s.Fatalf("unknown setting %q", key)
		}
	}
	for _, request := range parts[1:] {
		command := s.parseCommand(strings.Fields("trigger " + request))
		command.WaitIfPaused = true
		result.Commands = append(result.Commands, command)
	}
	return result
}

func (s *scenario) rememberStart(start model.Start) {
	if s.starts == nil {
		s.starts = map[string][]model.Start{}
	}
	key := model.PartitionKey(start.Job.Key, start.Partition)
	s.starts[key] = append(s.starts[key], start)
}
