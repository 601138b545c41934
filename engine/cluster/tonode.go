package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/leader"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// maxWholeAnswer limits the size of an answer to a node of wire version 0. Such a node
// cannot receive an answer in parts, so it must read the whole answer in one heartbeat.
const maxWholeAnswer = 16 << 20

// messagesFor returns a batch's messages for other nodes. Offers come first, before anything that may cancel them.
func (t *term) messagesFor(batch *core.Batch) (messages []store.NodeMessage, err error) {
	offers := messageBuilder{limit: t.batchBytes}
	for i := range batch.Starts {
		if start := &batch.Starts[i]; start.Session != t.session {
			m := offers.messageTo(start.Session, startSize(start))
			m.Revision = t.revision
			m.Server = t.server
			m.Offers = append(m.Offers, wire.FromOffer(*start))
		}
	}
	others := messageBuilder{limit: t.batchBytes}
	for _, cancel := range batch.Cancels {
		if cancel.Session != t.session {
			m := others.messageTo(cancel.Session, itemOverhead)
			m.Cancels = append(m.Cancels, wire.FromCancel(cancel))
		}
	}
	for _, audit := range batch.Audits {
		if audit.Session != t.session {
			m := others.messageTo(audit.Session, itemOverhead)
			m.Audits = append(m.Audits, wire.FromTicket(audit.Ticket))
		}
	}
	for request, replies := range t.leader.Replies(batch) {
		for _, r := range t.responsesTo(request, replies) {
			m := others.messageTo(request.Remote.Session, itemOverhead*(1+len(r.Replies))+len(r.Answer))
			m.Responses = append(m.Responses, r)
		}
	}
	for _, m := range slices.Concat(offers.messages, others.messages) {
		encoded, err := m.encode()
		if err != nil {
			return nil, fmt.Errorf("write to a node: %w", err)
		}
		messages = append(messages, encoded)
	}
	return messages, nil
}

// responsesTo returns the response to a request from another node. A large answer is split into several responses.
func (t *term) responsesTo(r *leader.Request, replies []model.Reply) (responses []wire.Response) {
	if r.Remote.Session == 0 {
		return nil
	}
	number := r.Remote.Number
	if r.Query == nil {
		return []wire.Response{{Number: number, Replies: wire.Map(replies, wire.FromReply)}}
	}
	answer := encodeAnswer(t.leader.State().Answer(*r.Query))
	if r.Remote.WireVersion == 0 {
		if len(answer) > maxWholeAnswer {
			tooLarge := errors.New("the answer is too large for this node's release; ask an upgraded node")
			answer = encodeAnswer(model.Answer{Refusal: transportRefusal(tooLarge)})
		}
		return []wire.Response{{Number: number, Answer: answer}}
	}
	for part := range slices.Chunk(answer, t.batchBytes) {
		responses = append(responses, wire.Response{Number: number, Answer: part, More: true})
	}
	responses[len(responses)-1].More = false
	return responses
}

func encodeAnswer(answer model.Answer) []byte {
	body, err := wire.EncodeAnswer(answer)
	if err != nil {
		return encodeAnswer(model.Answer{Refusal: transportRefusal(err)})
	}
	return body
}

// messageBuilder groups items into as few messages as the size limit allows.
type messageBuilder struct {
	limit    int
	messages []*addressedMessage
}

type addressedMessage struct {
	to   model.Session
	size int
	wire.ToNode
}

// messageTo returns a message for the session that has room for an item of that size.
func (b *messageBuilder) messageTo(session model.Session, size int) *wire.ToNode {
	for _, m := range slices.Backward(b.messages) {
		if m.to != session {
			continue
		}
		if m.size+size > b.limit {
			break
		}
		m.size += size
		return &m.ToNode
	}
	m := &addressedMessage{to: session, size: size, ToNode: wire.ToNode{Version: wire.Version}}
	b.messages = append(b.messages, m)
	return &m.ToNode
}

func (m *addressedMessage) encode() (encoded store.NodeMessage, err error) {
	encoded.To = m.to
	encoded.Body, err = wire.Encode(m.ToNode)
	if err != nil || len(m.Offers) == 0 {
		return encoded, err
	}
	tickets := wire.Map(m.Offers, func(o wire.Offer) wire.Ticket { return o.Ticket })
	encoded.Receipt, err = wire.Encode(wire.Receipt(tickets))
	return encoded, err
}
