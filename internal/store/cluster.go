package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// ErrNoSession is returned for a session that has left or has been declared dead.
var ErrNoSession = errors.New("this node's session has ended")

// Cluster is a store that several nodes share and communicate through. It
// carries messages and provides the clock. It makes no scheduling decisions.
//
// Each call is one durable transaction. After an error, the call may have taken
// effect, or may do so later. All times are by the store's clock. Nodes never
// call Store's Lead and Commit, which ignore leases.
type Cluster interface {
	Store
	// Sync sends a heartbeat and exchanges messages. Calls for one session exclude
	// each other and the deletion of that session. It takes these steps in order:
	//
	//  1. It creates the session, if h.Join is set and there is none. With no
	//     session, it does nothing more and returns ErrNoSession. An expired session
	//     exists until it is deleted.
	//  2. It sets the session's NodeInfo, Seen to now, and Expires to h.Timeout later.
	//  3. It adds h.ToLeader to the inbox as FromNode, if h.Serial is greater than
	//     that of every message that the session has sent.
	//  4. It deletes the session's messages that h.Received names.
	//  5. If h.Claim is set, it claims the session's unexpired offers, and adds the
	//     Receipt of each to the inbox as Claimed. An offer is claimed or expires, never both.
	//  6. If the session holds the lease, even an expired one, it renews the lease
	//     for h.Lease. If that is zero, it releases the lease.
	//  7. If the session still holds the lease and h.InboxLimit is not zero, it cleans up.
	//     It deletes the expired sessions, if h.DeleteExpired is set. It deletes each
	//     unclaimed offer that has expired or is for a session in h.WithdrawOffers, and adds
	//     its Receipt to the inbox as Expired. It deletes the other messages for missing sessions.
	//  8. It reads the view. It reads Peers before Inbox, so that the inbox has
	//     everything that a missing session sent or claimed.
	Sync(ctx context.Context, h *Heartbeat) (*ClusterView, error)
	// Elect gives the session the lease for the given duration, and starts a new epoch as
	// Lead does. It returns ErrFenced if another session's lease has not expired,
	// and ErrNoSession if the session does not exist.
	Elect(ctx context.Context, session model.Session, lease time.Duration) (Epoch, error)
	// TakeOver is like Elect, but also succeeds while the lease is held by from.
	TakeOver(ctx context.Context, session, from model.Session, lease time.Duration) (Epoch, error)
	// Encode converts changes for Decide. It does no I/O. If it fails, Decide returns the error.
	Encode(*model.Changes) EncodedChanges
	// Decide is like Commit, and also consumes and sends messages in the same transaction.
	Decide(ctx context.Context, epoch Epoch, d *Decision) error
	// Leave deletes the session and releases its lease. It does nothing if the session does not exist.
	Leave(ctx context.Context, session model.Session) error

	// PublishConfig makes a file the active revision, with the next number, if the
	// mode allows it. It returns the number of the revision that is then active.
	// Calls exclude each other.
	PublishConfig(ctx context.Context, file ConfigFile, mode PublishMode) (int64, error)
	// Revision returns the active revision, or the zero value. Only the digests of older ones are kept.
	Revision(ctx context.Context) (Revision, error)

	// Listen calls notify with each hint, from any goroutine, until ctx ends. Hints can be lost, so nodes also poll.
	Listen(ctx context.Context, notify func(Hint))
}

// Heartbeat is the argument of Sync, which describes the use of each field.
type Heartbeat struct {
	Session  model.Session
	Join     bool
	NodeInfo NodeInfo
	Timeout  time.Duration

	// ToLeader is JSON, or nil. It is sent with the same Serial until a call succeeds.
	ToLeader []byte
	Serial   int64
	// Received are the IDs of the messages that the node has handled.
	Received []int64
	Claim    bool

	Lease time.Duration
	// InboxLimit is the maximum number of inbox entries to read.
	InboxLimit     int
	DeleteExpired  bool
	WithdrawOffers []model.Session
	// MaxBytes limits the view's Messages, and separately its Inbox. Each list
	// ends once its bodies add up to that many bytes. Zero means no limit.
	MaxBytes int
}

// NodeInfo is what a node reports about itself.
type NodeInfo = wire.NodeInfo

// Peer is a session, as of its last heartbeat.
type Peer struct {
	Session model.Session
	NodeInfo
	Seen, Expires time.Time
}

// ClusterView is the state of the cluster after a Sync. The caller may keep it.
type ClusterView struct {
	// Now is the store's clock, read as late in the call as possible.
	Now time.Time
	// Position is read after Messages and Peers.
	Position ServerPosition
	// Leader is the session that holds an unexpired lease, or zero.
	Leader model.Session
	// Revision and Digest are those of the active revision, or zero.
	Revision int64
	Digest   string
	// Peers are all sessions, including expired ones, sorted by Session.
	Peers []Peer
	// Messages are those for this session, except unclaimed offers, sorted by ID. Only ID and Body are set.
	Messages []NodeMessage
	// Inbox has the first entries by ID, if Sync took step 7. Entries from applications
	// come last, so that a burst of them does not delay the nodes. An entry can appear later
	// than others with greater IDs. Each stays until a Decision consumes it.
	Inbox []InboxEntry
	// MoreMessages and MoreInbox are true if Heartbeat.MaxBytes left some out.
	MoreMessages, MoreInbox bool
}

// InboxEntry is a message for the leader.
type InboxEntry struct {
	// ID is greater than that of every entry that was committed before this one was added.
	ID   int64
	Kind InboxKind
	// From is the sender of a FromNode entry, and otherwise zero.
	From model.Session
	Body []byte
}

// InboxKind says what an entry's Body is.
type InboxKind string

// The kinds of inbox entry. Every Body is JSON.
const (
	FromNode InboxKind = "node"    // A Heartbeat's ToLeader.
	Claimed  InboxKind = "claimed" // An offer's Receipt.
	Expired  InboxKind = "lapsed"  // An offer's Receipt.
	// FromApplication is one wire.Command that an application added in its own
	// transaction. It gets no reply. A refusal is logged.
	FromApplication InboxKind = "application"
)

// InboxEntryID identifies an entry by its ID and its content. The ID alone is not
// enough, because a store that has lost commits gives out the same IDs again.
type InboxEntryID struct {
	ID     int64
	Digest [sha256.Size]byte
}

// IDOf returns the entry's InboxEntryID.
func IDOf(entry *InboxEntry) InboxEntryID {
	return InboxEntryID{entry.ID, sha256.Sum256(entry.Body)}
}

// NodeMessage goes from the leader to one session, which need not exist.
type NodeMessage struct {
	// ID is set by the store, and increases with each message.
	ID int64
	To model.Session
	// Body and Receipt are JSON. A message with a Receipt is an offer, which the session must claim
	// before it can read it. The Receipt goes to the inbox when the offer is claimed or expires.
	Body, Receipt []byte
}

// EncodedChanges are changes in the form in which a store writes them. They share no mutable memory with the
// original, and can be written more than once.
type EncodedChanges interface {
	// Size returns about how many bytes of memory they take.
	Size() int
}

// Decision is a leader's commit.
type Decision struct {
	Changes EncodedChanges
	// Outputs are written as if they were in Changes. They are separate so that a caller can keep Changes without them.
	Outputs []model.Output
	// If Server is set, the commit fails with ErrFenced when the store is on
	// another server, or when the number of its latest commit is not Previous.
	Server   string
	Previous int64
	// Replayed are inbox entries to delete, each only if its content is the same.
	Replayed []InboxEntryID
	// Consumed are the IDs of inbox entries to delete.
	Consumed []int64
	Messages []NodeMessage
	// OfferFor is how long the offers can be claimed. The store starts that period as late in the call as it can.
	OfferFor time.Duration
}

// ConfigFile is a config's source. The store does not interpret it.
type ConfigFile struct {
	// Digest is a hash of the content, as text. Every node computes the same one.
	Digest string
	Source []byte
}

// Revision is a ConfigFile that has been published. Numbers start at 1.
type Revision struct {
	Number int64
	ConfigFile
}

// PublishMode says when PublishConfig makes a new revision.
type PublishMode int

// The modes, from the weakest to the strongest.
const (
	// AtStart is like OnChange, with one more condition: either no revision has ever had
	// the file's digest, or no unexpired session has the digest of the active revision.
	// So a node that restarts with an old file does not undo a newer one.
	AtStart PublishMode = iota
	// OnChange makes a revision unless the active one has the file's digest.
	OnChange
	// Forced always makes a revision.
	Forced
)

// Hint says which nodes should call Sync before their next poll.
type Hint struct {
	// Session has a new message.
	Session model.Session
	// Leader means that the inbox has a new entry.
	Leader bool
	// All means that there is a new revision, or that the lease was released.
	All bool
}

// CommitID identifies a leader's commit.
type CommitID = wire.CommitID

// ServerPosition says which database server holds the store, and which commit is its latest.
type ServerPosition struct {
	// Server changes when the server restarts or is replaced.
	Server string
	// Timeline changes when a replica is promoted. It is empty if the server does not report it.
	Timeline string
	// Commit is the latest commit, and CommitServer is the Server that it was first made on.
	Commit       CommitID
	CommitServer string
}
