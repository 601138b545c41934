package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// ErrNoSession is returned for a session that has left, or has been declared dead.
var ErrNoSession = errors.New("this node's session has ended")

// Cluster is a store that several nodes share, and talk through. It moves
// bytes and keeps time; it holds no scheduling rule.
//
// Each call is one durable transaction. After an error, it may have taken
// effect, or may do so later. Every time is by the store's own clock. Nodes
// never call Store's Lead and Commit, which know nothing of leases.
type Cluster interface {
	Store
	// Sync is a node's heartbeat, claim and posting in one. Calls for one session
	// exclude each other, and exclude its deletion. In this order, it:
	//
	//  1. Creates the session, if r.Join and there is none. Otherwise, with no
	//     session, it does nothing and returns ErrNoSession. An expired session
	//     counts until it is deleted.
	//  2. Sets the session's Presence, Seen to now, and Expires to r.Timeout later.
	//  3. Posts r.Letter as FromNode, if r.Serial is greater than that of every
	//     letter that the session has posted.
	//  4. Deletes the session's messages that r.Received names.
	//  5. If r.Claim, claims the session's offers that have not expired, and posts
	//     the Receipt of each as Claimed. An offer is claimed or lapses, never both.
	//  6. If the session holds the lease, even one that has run out: makes it last
	//     r.Lease from now, or gives it up if that is zero.
	//  7. If the session still holds the lease and r.Collect is not zero: deletes
	//     the expired sessions, if r.Reap; deletes each unclaimed offer that has
	//     expired or is for a session in r.Withdraw, and posts its Receipt as Lapsed;
	//     and deletes the messages, but for unclaimed offers, whose session is not there.
	//  8. Reads the View: Peers before Letters, so that whatever a missing session
	//     posted or claimed can be seen.
	Sync(ctx context.Context, r *Heartbeat) (*ClusterView, error)
	// Elect gives the session the lease for that long, and starts a new epoch as
	// Lead does. It returns ErrFenced if another's lease has not run out, and
	// ErrNoSession if the session is not there.
	Elect(ctx context.Context, session model.Session, lease time.Duration) (Epoch, error)
	// TakeOver is Elect, but also succeeds while the session from holds the lease.
	TakeOver(ctx context.Context, session, from model.Session, lease time.Duration) (Epoch, error)
	// Decide is Commit, fenced in the same way, with the rest of the decision in its transaction.
	Decide(ctx context.Context, epoch Epoch, d *Decision) error
	// Leave deletes the session, if it is there, and gives up its lease, if it holds that.
	Leave(ctx context.Context, session model.Session) error

	// Propose makes a file the revision in force, under the next number, if the
	// occasion allows it. It returns the number that is then in force. Calls
	// exclude each other.
	Propose(ctx context.Context, file ConfigFile, on PublishMode) (int64, error)
	// Revision returns the one in force, or the zero value. Of older ones, only the digests are kept.
	Revision(ctx context.Context) (Revision, error)

	// Listen passes on hints, from any goroutine, until ctx ends. Any may be lost: nodes poll too.
	Listen(ctx context.Context, hear func(Hint))
}

// Heartbeat is what a node tells the store.
type Heartbeat struct {
	Session  model.Session
	Join     bool
	NodeInfo NodeInfo
	Timeout  time.Duration

	// Letter is JSON, or nil. It is sent with the same Serial until a call succeeds.
	Letter []byte
	Serial int64
	// Received are the IDs of messages that have been dealt with.
	Received []int64
	Claim    bool

	Lease time.Duration
	// Collect is how many letters to read at the most.
	Collect int
	Reap    bool
	// Withdraw are the sessions whose unclaimed offers are to lapse now.
	Withdraw []model.Session
	// MaxBytes limits the View's Messages, and separately its Letters. Each list
	// ends once its bodies add up to that many bytes. Zero means no limit.
	MaxBytes int
}

// NodeInfo is what a node says of itself.
type NodeInfo = wire.NodeInfo

// Peer is a session, as it last reported.
type Peer struct {
	Session model.Session
	NodeInfo
	Seen, Expires time.Time
}

// ClusterView is the cluster as a Sync leaves it. It is the caller's to keep.
type ClusterView struct {
	// Now is the store's clock, read as late in the call as may be.
	Now time.Time
	// Position is read after Messages and Peers.
	Position ServerPosition
	// Leader holds a lease that has not run out. It is zero if none does.
	Leader model.Session
	// Revision and Digest are those of the revision in force, or zero.
	Revision int64
	Digest   string
	// Peers are all of the sessions, expired ones too, in the order of their Session.
	Peers []Peer
	// Messages are the session's, but for unclaimed offers, by ID. Only ID and Body are set.
	Messages []NodeMessage
	// Letters are the first in the inbox, by ID, if step 7 was taken. Those from
	// applications come last, so that a burst of them holds up no node. One may
	// turn up behind others with greater IDs, and each stays until it is consumed.
	Letters []InboxEntry
	// MoreMessages and MoreLetters say that Report.MaxBytes left some out.
	MoreMessages, MoreLetters bool
}

// InboxEntry is an entry of the inbox, which the leader consumes.
type InboxEntry struct {
	// ID is greater than that of every letter that was committed before this one was posted.
	ID   int64
	Kind InboxKind
	// From is the session that posted a FromNode letter, and otherwise zero.
	From model.Session
	Body []byte
}

// InboxKind says what a letter's Body is.
type InboxKind string

// The kinds of letter. Every Body is JSON.
const (
	FromNode InboxKind = "node"    // A Report's Letter.
	Claimed  InboxKind = "claimed" // An offer's Receipt.
	Lapsed   InboxKind = "lapsed"  // An offer's Receipt.
	// FromApplication is one wire.Command, posted inside an application's own
	// transaction. It gets no reply; a refusal is logged.
	FromApplication InboxKind = "application"
)

// NodeMessage goes from the leader to one session, which need not be there.
type NodeMessage struct {
	// ID is given by the store, and grows from each message to the next.
	ID int64
	To model.Session
	// Body and Receipt are JSON. A message with a Receipt is an offer.
	Body, Receipt []byte
}

// Decision is a leader's commit.
type Decision struct {
	Changes *model.Changes
	// Unless Server is empty, the commit fails with ErrFenced if the store has
	// another server, or a latest commit whose number is not Previous.
	Server   string
	Previous int64
	// Replayed are letters to delete, each only if its content is the same.
	Replayed []InboxEntryID
	// Consumed are the IDs of letters to delete.
	Consumed []int64
	Messages []NodeMessage
	// OfferFor is how long the offers last, from as late in the call as may be.
	OfferFor time.Duration
}

// ConfigFile is a config's source, in a form that only the engine's caller reads.
type ConfigFile struct {
	// Digest is text, and the same for the same content on any node.
	Digest string
	Source []byte
}

// Revision is a File that has been put in force. Numbers count from 1.
type Revision struct {
	Number int64
	ConfigFile
}

// PublishMode is why a file is proposed.
type PublishMode int

// The occasions.
const (
	// AtStart is as OnChange, but only if no revision has ever had the file's
	// digest, or no unexpired session has the Digest of the revision in force.
	AtStart PublishMode = iota
	// OnChange makes a revision unless the one in force has the file's digest.
	OnChange
	// Forced always makes a revision.
	Forced
)

// Hint says who has reason to Sync before their next poll.
type Hint struct {
	// Session has a new message.
	Session model.Session
	// Leader says that there is a new letter, and All that there is a new revision or the lease was given up.
	Leader, All bool
}

// CommitID identifies a leader's commit.
type CommitID = wire.CommitID

// ServerPosition says which server holds the store, and how far its commits go.
type ServerPosition struct {
	// Server changes when the server restarts or is replaced. Timeline changes
	// when a replica is promoted, and is empty if the server does not tell.
	Server, Timeline string
	// Commit is the latest, and CommitServer the Server for which it was first made.
	Commit       CommitID
	CommitServer string
}

// InboxEntryID identifies a letter by its content too, since a store that has lost commits gives out ids again.
type InboxEntryID struct {
	ID     int64
	Digest [sha256.Size]byte
}

// IDOf returns the letter's LetterID.
func IDOf(letter *InboxEntry) InboxEntryID {
	return InboxEntryID{letter.ID, sha256.Sum256(letter.Body)}
}
