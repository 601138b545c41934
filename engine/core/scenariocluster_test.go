package core_test

import (
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// never is how long a run on another node takes, unless the scenario reports it.
const never = 1000 * time.Hour

// cluster is a scenario's other nodes. A node's session is its letter.
type cluster struct {
	leader core.Identity
	// sent are the starts on other nodes, by job.
	sent map[string][]model.Ticket
}

func (c *cluster) remote(session model.Session) bool {
	return c.leader.Epoch > 0 && session != c.leader.Session
}

func (s *scenario) takeOver(cfg *config.Config, nodes []string) {
	if s.sent == nil {
		s.sent = map[string][]model.Ticket{}
	}
	s.leader = core.Identity{Node: nodes[0][:1], Session: model.Session(nodes[0][0]), Takeover: s.leader.Epoch > 0, Epoch: s.leader.Epoch + 1}
	s.node.Crash()
	s.must(s.node.StartAs(s.Context(), cfg, s.leader))
	s.setMembers(nodes)
}

func (s *scenario) setMembers(words []string) {
	in := s.node.Inputs()
	for _, word := range words {
		name, state, _ := strings.Cut(word, "=")
		m := model.Member{Session: model.Session(name[0]), Node: name, Ready: state != "stale"}
		if role, isLabel := strings.CutPrefix(state, "role:"); isLabel {
			m.Labels = config.Labels{"role=" + role}
		} else if m.Ready && state != "" {
			m.Plugins = []string{state}
		}
		in.Members = append(in.Members, m)
	}
}

func (s *scenario) reportFromNode(what string, args []string) {
	in, tickets := s.node.Inputs(), s.sent[args[0]]
	nth := len(tickets)
	if len(args) > 1 {
		nth, _ = strconv.Atoi(args[1])
	}
	switch ticket := tickets[nth-1]; what {
	case "claim", "confirm":
		in.Claims = append(in.Claims, model.Claim{Ticket: ticket, Confirmed: what == "confirm"})
	case "lapse":
		in.Results = append(in.Results, model.Result{Ticket: ticket, Status: model.Queued})
	default:
		result := model.Result{Ticket: ticket, Status: model.Succeeded, FinishedAt: s.node.Now}
		if s.behaviors[args[0]] == "fail" {
			result.Status = model.Failed
			result.Reason = event.ReasonError
			result.OutputTail = "output of another node"
		}
		in.Results = append(in.Results, result)
	}
}

func (s *scenario) printMessages(batch *core.Batch) {
	for _, start := range batch.Starts {
		s.rememberStart(start)
		if key, what := start.Job.Key, "offer"; s.remote(start.Session) {
			s.sent[key] = append(s.sent[key], start.Ticket)
			if len(start.Vetoes) > 0 {
				what = "ask the vetoes of"
			}
			s.printLine(short(s.node.Now), "to", start.Node+":", what, key)
		}
	}
	for _, cancel := range batch.Cancels {
		if s.remote(cancel.Session) {
			s.printLine(short(s.node.Now), "to", string(rune(cancel.Session))+":", "cancel")
		}
	}
}
