package cluster

import (
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// This file has a follower's messaging: it sends messages to the leader, and handles the leader's messages.

// forwardedRequest is a request that was sent to the leader and has no complete response yet.
type forwardedRequest struct {
	*leader.Request
	// partialAnswer is the part of a query's answer that has arrived so far.
	partialAnswer []byte
}

func (n *Node) hasMessageForLeader() bool {
	return n.unsent.hasItems(n.leaderHasOurConfig()) || len(n.failover.unreported) > 0
}

// encodeToLeader encodes a follower's next message, and stores it in n.toLeader. It does nothing until the previous
// message has been delivered.
func (n *Node) encodeToLeader() (err error) {
	if n.toLeader != nil || n.term != nil || n.roster == nil || !n.hasMessageForLeader() {
		return nil
	}
	n.sending = n.unsent.take(n.leaderHasOurConfig(), n.opts.BatchBytes)
	n.serial++
	n.toLeader, err = wire.Encode(wire.ToLeader{
		Version:      wire.Version,
		Results:      wire.Map(n.sending.results, wire.FromResult),
		Progress:     wire.Map(n.sending.progress, wire.FromOutput),
		Notices:      wire.Map(n.sending.notices, wire.FromEvent),
		Calls:        n.forward(n.sending.requests),
		Started:      wire.Map(n.sending.started, wire.FromTicket),
		ReportedRuns: n.failover.nextReport(),
		Server:       n.failover.position.Server,
	})
	if err != nil {
		n.unsent.results = append(n.sending.results, n.unsent.results...)
		return fmt.Errorf("write to the leader: %w", err)
	}
	return nil
}

// forward converts requests to calls, and remembers them until the leader responds.
func (n *Node) forward(requests []*leader.Request) (calls []wire.Call) {
	for _, r := range requests {
		if slices.ContainsFunc(r.Commands, func(c model.Command) bool { return c.Verb == model.DoReportFiles }) {
			// Only the leader watches files, so this request was made while this node was the leader. It is not
			// forwarded, because the new leader may have found the same files.
			r.Fail()
			continue
		}
		if n.leaderIsFirstRelease() && slices.ContainsFunc(r.Commands, wire.HasNewOptions) {
			refusal := &model.Refusal{Kind: model.Conflict, Message: "the leader runs an older release, which does not support this request's options; try again when it has been upgraded"}
			r.Replies <- slices.Repeat([]model.Reply{{Refusal: refusal}}, len(r.Commands))
			continue
		}
		n.lastRequestSent++
		call := wire.Call{Number: n.lastRequestSent, Commands: wire.Map(r.Commands, wire.FromCommand)}
		if r.Query != nil {
			call.Query = new(wire.FromQuery(*r.Query))
		}
		if err := checkDecodable(call); err != nil {
			replyTransportError(r, err)
			continue
		}
		calls = append(calls, call)
		n.forwarded[call.Number] = &forwardedRequest{Request: r}
	}
	return calls
}

func (n *Node) leaderIsFirstRelease() bool {
	current := n.roster.Peer(n.roster.Leader)
	return current != nil && current.Version == 0
}

// checkDecodable returns an error if the leader could not decode the call.
// Such a call would make its whole message unreadable, including the run results in that message.
func checkDecodable(call wire.Call) error {
	body, err := wire.Encode(wire.ToLeader{Calls: []wire.Call{call}})
	if err != nil {
		return err
	}
	_, err = wire.Decode[wire.ToLeader](body)
	return err
}

func transportRefusal(err error) *model.Refusal {
	return &model.Refusal{Kind: model.Invalid, Message: "it cannot be sent between nodes: " + err.Error()}
}

func replyTransportError(r *leader.Request, err error) {
	if r.Query != nil {
		r.Answer <- model.Answer{Refusal: transportRefusal(err)}
	} else {
		r.Replies <- slices.Repeat([]model.Reply{{Refusal: transportRefusal(err)}}, len(r.Commands))
	}
}

// failForwarded fails the requests that wait for a response. They are not sent again, because they may have taken effect.
func (n *Node) failForwarded() {
	for _, r := range n.forwarded {
		r.Fail()
	}
	clear(n.forwarded)
}

func (n *Node) handleToNode(body []byte) {
	message, err := wire.Decode[wire.ToNode](body)
	if err != nil {
		n.report(event.SchedulerError, "a message from the leader cannot be read; run one version on all nodes", err)
		return
	}
	for i := range message.Offers {
		n.handleOffer(&message.Offers[i], &message)
	}
	for _, cancel := range message.Cancels {
		n.opts.Cancel(cancel.Run, cancel.Reason)
	}
	for _, ticket := range message.Audits {
		n.answerAudit(ticket.Model())
	}
	for _, response := range message.Responses {
		n.handleResponse(response)
	}
}

func (n *Node) handleOffer(offer *wire.Offer, message *wire.ToNode) {
	if n.resendResult(offer.Ticket.Model()) {
		return
	}
	start, resolved := n.resolveOffer(offer, message.Revision)
	// If the offer was written to another database server, there has been a failover. Commits may have been lost,
	// so the run may also have been assigned to another node.
	fromOtherServer := message.Server != "" && message.Server != n.failover.position.Server
	if !resolved || fromOtherServer {
		n.returnUnstarted(start.Ticket)
		return
	}
	n.claimedAt[start.Ticket] = n.recordTime()
	n.startRun(&start)
}

func (n *Node) handleResponse(response wire.Response) {
	r := n.forwarded[response.Number]
	if r == nil {
		return
	}
	r.partialAnswer = append(r.partialAnswer, response.Answer...)
	if response.More {
		return
	}
	delete(n.forwarded, response.Number)
	if r.Query == nil {
		r.Replies <- wire.Map(response.Replies, wire.Reply.Model)
		return
	}
	answer, err := wire.DecodeAnswer(r.partialAnswer)
	if err != nil {
		replyTransportError(r.Request, err)
		return
	}
	r.Answer <- answer
}
