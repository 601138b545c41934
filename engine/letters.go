package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// nodeLetter is the body of a FromNode letter. Its tags, and those of the types
// below, pass between nodes, which may be of two versions during an upgrade.
type nodeLetter struct {
	Results  []sentResult  `json:"results,omitempty"`
	Progress []core.Output `json:"progress,omitempty"`
	Notices  []event.Event `json:"notices,omitempty"`
	Calls    []call        `json:"calls,omitempty"`
}

// sentResult has its State as bytes. As JSON, one that is nested deeply enough
// would make the whole letter unreadable. So it is with offers and answers.
type sentResult struct {
	core.Result
	State []byte `json:",omitempty"`
}

// call is a request on its way to the leader: a Query, or else Commands.
type call struct {
	Number   int64          `json:"number"`
	Commands []core.Command `json:"commands,omitempty"`
	Query    *core.Query    `json:"query,omitempty"`
}

// dispatch is the body of a Message.
type dispatch struct {
	Revision  int64         `json:"revision,omitempty"`
	Offers    []offer       `json:"offers,omitempty"`
	Cancels   []core.Cancel `json:"cancels,omitempty"`
	Responses []response    `json:"responses,omitempty"`
}

type response struct {
	Number  int64        `json:"number"`
	Replies []core.Reply `json:"replies,omitempty"`
	Answer  []byte       `json:"answer,omitempty"`
}

// seal makes the next letter of a node that does not lead, unless the last is still to be sent.
func (n *Node) seal() (err error) {
	if n.letter != nil || n.term != nil || n.roster == nil || !n.outbox.ready(n.heeded()) {
		return nil
	}
	n.posted = n.outbox.take(n.heeded())
	letter := nodeLetter{Progress: n.posted.progress, Notices: n.posted.notices}
	for _, result := range n.posted.results {
		letter.Results = append(letter.Results, sentResult{result, result.State})
	}
	for _, r := range n.posted.requests {
		if r.fromWatch() {
			r.fail() // The next leader's watcher may have found the same files.
			continue
		}
		n.lastRequest++
		c := call{Number: n.lastRequest}
		if r.order != nil {
			c.Commands = r.order.commands
		} else {
			c.Query = &r.question.query
		}
		if err := c.check(); err != nil {
			r.refuse(err)
			continue
		}
		letter.Calls, n.forwarded[c.Number] = append(letter.Calls, c), r
	}
	n.serial++
	if n.letter, err = json.Marshal(letter); err != nil {
		n.outbox.results = n.posted.results
		return fmt.Errorf("write to the leader: %w", err)
	}
	return nil
}

// check returns why a call would spoil its letter, and the results in that.
func (c call) check() error {
	text, err := json.Marshal(nodeLetter{Calls: []call{c}})
	if err != nil {
		return err
	}
	return json.Unmarshal(text, new(nodeLetter))
}

func refusal(err error) *core.Refusal {
	return &core.Refusal{Fault: core.Invalid, Message: "it cannot pass between nodes: " + err.Error()}
}

func (r request) refuse(err error) {
	if r.order != nil {
		r.order.replies <- slices.Repeat([]core.Reply{{Refusal: refusal(err)}}, len(r.order.commands))
	} else {
		r.question.answer <- core.Answer{Refusal: refusal(err)}
	}
}

// open acts on a message from a leader.
func (n *Node) open(body []byte) {
	var d dispatch
	if err := json.Unmarshal(body, &d); err != nil {
		n.say(event.SchedulerError, "a message from the leader cannot be read; run one version on all nodes", err)
		return
	}
	for i := range d.Offers {
		if o := &d.Offers[i]; n.complete(o, d.Revision) {
			n.claimed[o.Ticket] = n.clock.at(n.opts.Clock()).UTC().Truncate(time.Millisecond)
			n.begin(&o.Start)
		} else {
			n.handBack(o.Ticket)
		}
	}
	for _, cancel := range d.Cancels {
		n.opts.Cancel(cancel.Run, cancel.Reason)
	}
	for _, got := range d.Responses {
		r, waiting := n.forwarded[got.Number]
		switch delete(n.forwarded, got.Number); {
		case !waiting:
		case r.order != nil:
			r.order.replies <- got.Replies
		default:
			r.question.answer <- decodeAnswer(got.Answer)
		}
	}
}

func encodeAnswer(answer core.Answer) []byte {
	text, err := json.Marshal(answer)
	if err != nil {
		return encodeAnswer(core.Answer{Refusal: refusal(err)})
	}
	return text
}

func decodeAnswer(text []byte) (answer core.Answer) {
	if err := json.Unmarshal(text, &answer); err != nil {
		return core.Answer{Refusal: refusal(err)}
	}
	for i := range answer.Jobs {
		if job := &answer.Jobs[i]; string(job.State) == "null" {
			job.State = nil
		}
	}
	return answer
}

// read adds a letter to the leader's next step.
func (t *term) read(letter *Letter) error {
	in := &t.inbox
	switch letter.Kind {
	case FromApplication:
		var command core.Command
		if err := json.Unmarshal(letter.Body, &command); err != nil {
			return err
		}
		command.Accepted = true
		t.expect(caller{call: call{Commands: []core.Command{command}}})
	case Claimed, Lapsed:
		var tickets []core.Ticket
		if err := json.Unmarshal(letter.Body, &tickets); err != nil {
			return err
		}
		for _, ticket := range tickets {
			if letter.Kind == Claimed {
				in.Claims = append(in.Claims, ticket)
			} else {
				in.Results = append(in.Results, core.Result{Ticket: ticket, Status: core.Queued, FinishedAt: t.roster.Now})
			}
		}
	case FromNode:
		var l nodeLetter
		if err := json.Unmarshal(letter.Body, &l); err != nil {
			return err
		}
		for _, sent := range l.Results {
			sent.Result.State = sent.State
			in.Results = append(in.Results, sent.Result)
		}
		in.Progress, in.Notices = append(in.Progress, l.Progress...), append(in.Notices, l.Notices...)
		for _, c := range l.Calls {
			t.expect(caller{call: c, from: letter.From})
		}
	default:
		return fmt.Errorf("its kind is %q", letter.Kind)
	}
	return nil
}

// messages returns what a batch has for other nodes. Offers come before what may cancel them.
func (t *term) messages(batch *core.Batch) (messages []Message, err error) {
	var offers, others mailing
	for i := range batch.Starts {
		if start := &batch.Starts[i]; start.Session != t.session {
			d := offers.to(start.Session)
			d.Revision, d.Offers = t.revision, append(d.Offers, offerOf(start))
		}
	}
	for _, cancel := range batch.Cancels {
		if cancel.Session != t.session {
			d := others.to(cancel.Session)
			d.Cancels = append(d.Cancels, cancel)
		}
	}
	for c, replies := range t.replies(batch) {
		if c.from == 0 {
			continue
		}
		r := response{Number: c.Number, Replies: replies}
		if c.Query != nil {
			r.Answer = encodeAnswer(t.machine.State().Answer(*c.Query))
		}
		d := others.to(c.from)
		d.Responses = append(d.Responses, r)
	}
	for _, e := range slices.Concat(offers, others) {
		message, err := e.message()
		if err != nil {
			return nil, fmt.Errorf("write to a node: %w", err)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

// mailing has one dispatch for each session, however much there is to say.
type mailing []*envelope

type envelope struct {
	to core.Session
	dispatch
}

func (m *mailing) to(session core.Session) *dispatch {
	i := slices.IndexFunc(*m, func(e *envelope) bool { return e.to == session })
	if i < 0 {
		i, *m = len(*m), append(*m, &envelope{to: session})
	}
	return &(*m)[i].dispatch
}

func (e *envelope) message() (m Message, err error) {
	m.To = e.to
	if m.Body, err = json.Marshal(&e.dispatch); err != nil || len(e.Offers) == 0 {
		return m, err
	}
	tickets := make([]core.Ticket, len(e.Offers))
	for i := range e.Offers {
		tickets[i] = e.Offers[i].Ticket
	}
	m.Receipt, err = json.Marshal(tickets)
	return m, err
}
