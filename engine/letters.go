package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// call is a request on its way to the leader: a Query, or else Commands.
type call struct {
	Number   int64
	Commands []model.Command
	Query    *model.Query
}

// seal makes the next letter of a node that does not lead, unless the last is still to be sent.
func (n *Node) seal() (err error) {
	if n.letter != nil || n.term != nil || n.roster == nil || !n.hasMail() {
		return nil
	}
	n.posted = n.outbox.take(n.heeded(), n.opts.BatchBytes)
	letter := wire.ToLeader{
		Version:   wire.Version,
		Results:   wire.Map(n.posted.results, wire.FromResult),
		Progress:  wire.Map(n.posted.progress, wire.FromOutput),
		Notices:   wire.Map(n.posted.notices, wire.FromEvent),
		Witnessed: n.failover.nextReport(),
		Server:    n.failover.stored.Server,
	}
	for _, r := range n.posted.requests {
		if r.fromWatch() {
			r.fail() // The next leader's watcher may have found the same files.
			continue
		}
		n.lastRequest++
		c := wire.Call{Number: n.lastRequest}
		if r.order != nil {
			c.Commands = wire.Map(r.order.commands, wire.FromCommand)
		} else {
			c.Query = new(wire.FromQuery(r.question.query))
		}
		if err := checkCall(c); err != nil {
			r.refuse(err)
			continue
		}
		letter.Calls = append(letter.Calls, c)
		n.forwarded[c.Number] = r
	}
	n.serial++
	n.letter, err = wire.Encode(letter)
	if err != nil {
		n.outbox.results = append(n.posted.results, n.outbox.results...)
		return fmt.Errorf("write to the leader: %w", err)
	}
	return nil
}

// hasMail reports whether the node has anything for its next letter.
func (n *Node) hasMail() bool { return n.outbox.ready(n.heeded()) || len(n.failover.unreported) > 0 }

// checkCall returns an error if the call would make its letter unreadable, with the results in it.
func checkCall(c wire.Call) error {
	body, err := wire.Encode(wire.ToLeader{Calls: []wire.Call{c}})
	if err != nil {
		return err
	}
	_, err = wire.Decode[wire.ToLeader](body)
	return err
}

func refusal(err error) *model.Refusal {
	return &model.Refusal{Kind: model.Invalid, Message: "it cannot pass between nodes: " + err.Error()}
}

func (r request) refuse(err error) {
	if r.order != nil {
		r.order.replies <- slices.Repeat([]model.Reply{{Refusal: refusal(err)}}, len(r.order.commands))
	} else {
		r.question.answer <- model.Answer{Refusal: refusal(err)}
	}
}

// open acts on a message from a leader.
func (n *Node) open(body []byte) {
	message, err := wire.Decode[wire.ToNode](body)
	if err != nil {
		n.say(event.SchedulerError, "a message from the leader cannot be read; run one version on all nodes", err)
		return
	}
	for i := range message.Offers {
		if n.repeatResult(message.Offers[i].Ticket.Model()) {
			continue
		}
		start, ok := n.startOf(&message.Offers[i], message.Revision)
		// A lost commit may have given the run to another node.
		if !ok || message.Server != "" && message.Server != n.failover.stored.Server {
			n.handBack(start.Ticket)
			continue
		}
		n.claimed[start.Ticket] = n.clock.at(n.opts.Clock()).UTC().Truncate(time.Millisecond)
		n.begin(&start)
	}
	for _, cancel := range message.Cancels {
		n.opts.Cancel(cancel.Run, cancel.Reason)
	}
	for _, ticket := range message.Audits {
		n.audit(ticket.Model())
	}
	for _, response := range message.Responses {
		n.handleResponse(response)
	}
}

func (n *Node) handleResponse(response wire.Response) {
	r, waiting := n.forwarded[response.Number]
	if !waiting {
		return
	}
	r.partialAnswer = append(r.partialAnswer, response.Answer...)
	if response.More {
		n.forwarded[response.Number] = r
		return
	}
	delete(n.forwarded, response.Number)
	if r.order != nil {
		r.order.replies <- wire.Map(response.Replies, wire.Reply.Model)
		return
	}
	answer, err := wire.DecodeAnswer(r.partialAnswer)
	if err != nil {
		r.refuse(err)
		return
	}
	r.question.answer <- answer
}

func encodeAnswer(answer model.Answer) []byte {
	body, err := wire.EncodeAnswer(answer)
	if err != nil {
		return encodeAnswer(model.Answer{Refusal: refusal(err)})
	}
	return body
}

// read adds a letter to the leader's next step.
func (t *term) read(letter *store.InboxEntry) error {
	in := &t.inbox
	switch letter.Kind {
	case store.FromApplication:
		command, err := wire.Decode[wire.Command](letter.Body)
		if err != nil {
			return err
		}
		command.Accepted = true
		t.expect(caller{call: call{Commands: []model.Command{command.Model()}}})
	case store.Claimed, store.Expired:
		receipt, err := wire.Decode[wire.Receipt](letter.Body)
		if err != nil {
			return err
		}
		for _, ticket := range receipt {
			if letter.Kind == store.Claimed {
				in.Claims = append(in.Claims, ticket.Model())
			} else {
				in.Results = append(in.Results, model.Result{Ticket: ticket.Model(), Status: model.Queued, OfferExpired: true, FinishedAt: t.roster.Now})
			}
		}
	case store.FromNode:
		message, err := wire.Decode[wire.ToLeader](letter.Body)
		if err != nil {
			return err
		}
		t.readFromNode(letter.From, &message)
	default:
		return fmt.Errorf("its kind is %q", letter.Kind)
	}
	return nil
}

func (t *term) readFromNode(from model.Session, message *wire.ToLeader) {
	in := &t.inbox
	in.Results = append(in.Results, wire.Map(message.Results, wire.Result.Model)...)
	in.Progress = append(in.Progress, wire.Map(message.Progress, wire.Output.Model)...)
	in.ExternalEvents = append(in.ExternalEvents, wire.Map(message.Notices, wire.Event.Model)...)
	if t.restores {
		in.ReportedRuns = append(in.ReportedRuns, wire.Map(message.Witnessed, wire.WitnessedRun.Model)...)
	}
	if message.Server != "" && message.Server != t.server {
		return
	}
	for _, sent := range message.Calls {
		c := call{Number: sent.Number, Commands: t.adjustStaleCommands(from, wire.Map(sent.Commands, wire.Command.Model))}
		if sent.Query != nil {
			c.Query = new(sent.Query.Model())
		}
		t.expect(caller{call: c, from: from, version: message.Version})
	}
}

// messages returns what a batch has for other nodes. Offers come before what may cancel them.
func (t *term) messages(batch *core.Batch) (messages []store.NodeMessage, err error) {
	offers, others := mailing{limit: t.batchBytes}, mailing{limit: t.batchBytes}
	for i := range batch.Starts {
		if start := &batch.Starts[i]; start.Session != t.session {
			d := offers.to(start.Session, startSize(start))
			d.Revision = t.revision
			d.Server = t.server
			d.Offers = append(d.Offers, wire.FromOffer(*start))
		}
	}
	for _, cancel := range batch.Cancels {
		if cancel.Session != t.session {
			d := others.to(cancel.Session, itemOverhead)
			d.Cancels = append(d.Cancels, wire.FromCancel(cancel))
		}
	}
	for _, audit := range batch.Audits {
		if audit.Session != t.session {
			d := others.to(audit.Session, itemOverhead)
			d.Audits = append(d.Audits, wire.FromTicket(audit.Ticket))
		}
	}
	for c, replies := range t.replies(batch) {
		if c.from == 0 {
			continue
		}
		for _, r := range t.responses(c, replies) {
			d := others.to(c.from, itemOverhead*(1+len(r.Replies))+len(r.Answer))
			d.Responses = append(d.Responses, r)
		}
	}
	for _, e := range slices.Concat(offers.envelopes, others.envelopes) {
		message, err := e.message()
		if err != nil {
			return nil, fmt.Errorf("write to a node: %w", err)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

// maxWholeAnswer bounds an answer to a node of version 0, which must read it in one heartbeat.
const maxWholeAnswer = 16 << 20

// responses returns the response to another node's call. A large answer is split into several.
func (t *term) responses(c *caller, replies []model.Reply) (responses []wire.Response) {
	if c.Query == nil {
		return []wire.Response{{Number: c.Number, Replies: wire.Map(replies, wire.FromReply)}}
	}
	answer := encodeAnswer(t.machine.State().Answer(*c.Query))
	if c.version == 0 {
		if len(answer) > maxWholeAnswer {
			answer = encodeAnswer(model.Answer{Refusal: refusal(errors.New("the answer is too large for this node's release; ask an upgraded node"))})
		}
		return []wire.Response{{Number: c.Number, Answer: answer}}
	}
	for part := range slices.Chunk(answer, t.batchBytes) {
		responses = append(responses, wire.Response{Number: c.Number, Answer: part, More: true})
	}
	responses[len(responses)-1].More = false
	return responses
}

// mailing groups items into as few messages as its limit on their size allows.
type mailing struct {
	limit     int
	envelopes []*envelope
}

type envelope struct {
	to   model.Session
	size int
	wire.ToNode
}

// to returns the message for the session that an item of that size is to be added to.
func (m *mailing) to(session model.Session, size int) *wire.ToNode {
	for _, e := range slices.Backward(m.envelopes) {
		if e.to != session {
			continue
		}
		if e.size+size > m.limit {
			break
		}
		e.size += size
		return &e.ToNode
	}
	e := &envelope{to: session, size: size, ToNode: wire.ToNode{Version: wire.Version}}
	m.envelopes = append(m.envelopes, e)
	return &e.ToNode
}

func (e *envelope) message() (m store.NodeMessage, err error) {
	m.To = e.to
	m.Body, err = wire.Encode(e.ToNode)
	if err != nil || len(e.Offers) == 0 {
		return m, err
	}
	tickets := make(wire.Receipt, len(e.Offers))
	for i := range e.Offers {
		tickets[i] = e.Offers[i].Ticket
	}
	m.Receipt, err = wire.Encode(tickets)
	return m, err
}
