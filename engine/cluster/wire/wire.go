// Package wire is the format of what the nodes of a cluster send each other.
//
// Nodes of two releases share a database during an upgrade. So every field has
// an explicit JSON name, which never changes and is never reused, and a reader
// ignores the names that it does not know. The golden files in testdata pin the bytes.
//
// These types from other packages are sent as they are: config.JobSpec,
// config.TriggerSpec, data.Value, model.JobRecord, model.Detail, model.Outage, model.Progress, model.Rerun and model.Usage.
// Stores keep them as JSON, so their names are explicit and fixed too.
//
// To add a field, add it here and to both conversions, and run the tests with
// -update. If an older node would do the wrong thing by ignoring the field,
// also raise Version, and do not send the field to older nodes.
package wire

import (
	"bytes"
	"encoding/json"
	"time"
)

// Version is the version of the format that this release writes. The first
// release sends no version, which reads as 0.
//
// Version 1 adds Offer.VetoedStamp, Offer.OthersFailing, job results, requests that
// name a trigger, and answers in several parts.
const Version = 1

// NodeInfo is what a node reports about itself in each heartbeat. Stores keep it as JSON, and read only Digest.
type NodeInfo struct {
	Version int    `json:"version,omitzero"`
	Node    string `json:"node"`
	// Plugins are the node's plugins. Nil means that the node has all plugins.
	Plugins []string `json:"plugins"`
	// Labels are the node's labels, each as NAME=VALUE.
	Labels []string `json:"labels,omitempty"`
	// Digest is the digest of the node's own config file.
	Digest string `json:"digest"`
	// Revision is the config revision that the node uses. TriedRevision is the newest revision that it has tried to use.
	Revision      int64 `json:"revision"`
	TriedRevision int64 `json:"considered"`
	// Ready is true if the node accepts runs and can lead.
	Ready    bool `json:"ready"`
	Stopping bool `json:"stopping"`
	// WasActive is true if the node has been a member while the cluster was scheduling.
	WasActive bool `json:"veteran"`
	// Latency is how long the node's heartbeats currently take to commit.
	Latency time.Duration `json:"latency,omitzero"`
	// Backlogged is true if the node leads and has not read its whole inbox.
	Backlogged bool           `json:"backlogged,omitzero"`
	Health     Health         `json:"health,omitzero"`
	Store      StoreKnowledge `json:"store,omitzero"`
}

// ToLeader is a message from a follower.
type ToLeader struct {
	Version  int      `json:"version,omitzero"`
	Results  []Result `json:"results,omitempty"`
	Progress []Output `json:"progress,omitempty"`
	Notices  []Event  `json:"notices,omitempty"`
	Calls    []Call   `json:"calls,omitempty"`
	// Started are the offers with MustConfirm that the node has started.
	Started []Ticket `json:"started,omitempty"`
	// Server is the database server that the node last reached. If the leader uses a different server,
	// there has been a failover, and the leader ignores the Calls.
	Server string `json:"server,omitzero"`
	// ReportedRuns are the node's attempts that the store may have lost in a failover.
	ReportedRuns []ReportedRun `json:"witnessed,omitempty"`
}

// Call is a request to the leader, with either a Query or Commands. The leader's Response has the same Number.
type Call struct {
	Number   int64     `json:"number"`
	Commands []Command `json:"commands,omitempty"`
	Query    *Query    `json:"query,omitempty"`
}

// ToNode is a message from the leader.
type ToNode struct {
	Version int `json:"version,omitzero"`
	// Server is the database server that the message was written to. If the node uses a different server,
	// there has been a failover, and the node refuses the Offers.
	Server string `json:"server,omitzero"`
	// Revision is the config revision that the Offers were made under.
	Revision  int64      `json:"revision,omitempty"`
	Offers    []Offer    `json:"offers,omitempty"`
	Cancels   []Cancel   `json:"cancels,omitempty"`
	Responses []Response `json:"responses,omitempty"`
	// Audits are the runs that are recorded as assigned to the node.
	// The node sends a result for each of these runs that it is not running.
	Audits []Ticket `json:"audits,omitempty"`
}

// Response is the leader's response to a Call.
type Response struct {
	Number  int64   `json:"number"`
	Replies []Reply `json:"replies,omitempty"`
	// Answer is from EncodeAnswer. If More is set, it continues in the next Response with this Number.
	Answer []byte `json:"answer,omitempty"`
	More   bool   `json:"more,omitzero"`
}

// Receipt lists the offers of one message. The store gives the receipt to the leader once the offers are claimed or have expired.
type Receipt []Ticket

// Message is any top-level value that is sent. A top-level Command comes from the SQL function sidereal.schedule.
type Message interface {
	ToLeader | ToNode | Receipt | Command | NodeInfo | answer
}

// Encode returns a message's bytes.
func Encode[M Message](message M) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false) // Escaping can make users' text six times as large.
	err := encoder.Encode(&message)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

// Decode reads a message of any version.
func Decode[M Message](body []byte) (message M, err error) {
	err = json.Unmarshal(body, &message)
	return message, err
}

// Map converts each item of a list. A nil list stays nil.
func Map[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i := range list {
		converted[i] = convert(list[i])
	}
	return converted
}

// optional converts a value that may be nil.
func optional[From, To any](value *From, convert func(From) To) *To {
	if value == nil {
		return nil
	}
	return new(convert(*value))
}
