package cluster

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// revisions tracks the config file that a node publishes, and the revisions that it uses.
type revisions struct {
	// file is the node's own config file.
	file store.ConfigFile
	// unpublished is set while the file waits to be published. It is the mode to publish the file in.
	unpublished *store.PublishMode
	// upload is the publication in progress, or nil.
	upload *upload

	// activeRevision is the store's newest revision.
	activeRevision int64
	// publishedRevision is the revision that was active just after the node last published its file.
	publishedRevision int64
	// triedRevision is the last revision that the node has tried to parse, and triedDigest is its digest.
	triedRevision int64
	triedDigest   string
	// current is the revision that the node uses. previous is the revision before it,
	// which is kept for offers that were made under that older revision.
	current, previous parsedRevision
}

// upload is one call of the store's PublishConfig. Its number and err fields may be read once done is true.
type upload struct {
	mode   *store.PublishMode
	number int64
	err    error
	done   atomic.Bool
}

// PublishConfig replaces the node's config file. The next tick publishes the new file.
func (n *Node) PublishConfig(file store.ConfigFile, mode store.PublishMode) {
	if n.unpublished != nil {
		mode = max(mode, *n.unpublished)
	}
	n.file = file
	n.unpublished = &mode
	n.heartbeatDue = true
}

// publishFile starts or completes the publication of the node's file. It must be called after a heartbeat
// has announced the file's digest. Otherwise a node that starts meanwhile could undo the change.
func (n *Node) publishFile(ctx context.Context) error {
	if n.unpublished == nil {
		return nil
	}
	if n.upload == nil {
		n.startUpload(ctx)
	}
	u := n.upload
	if !u.done.Load() {
		return nil
	}
	n.upload = nil
	if u.err != nil {
		return fmt.Errorf("publish the config: %w", u.err)
	}
	n.activeRevision = max(n.activeRevision, u.number)
	n.publishedRevision = u.number
	if n.unpublished == u.mode {
		n.unpublished = nil
	} else {
		n.heartbeatDue = true // PublishConfig was called again during the upload.
	}
	return nil
}

// startUpload sends the node's file to the store. A large file is sent in the background, so that heartbeats and jobs continue.
func (n *Node) startUpload(ctx context.Context) {
	u := &upload{mode: n.unpublished}
	n.upload = u
	file := n.file
	send := func(ctx context.Context) {
		u.number, u.err = n.opts.Store.PublishConfig(ctx, file, *u.mode)
		u.done.Store(true)
	}
	if len(file.Source) > n.opts.BatchBytes {
		n.opts.Background(func(ctx context.Context) {
			send(ctx)
			n.opts.Wake()
		})
	} else {
		send(ctx)
	}
}

// leaderHasOurConfig reports whether a leader has tried the revision that this node last published.
// Requests are not sent until then, because they may name a job that only this revision has.
func (n *Node) leaderHasOurConfig() bool {
	tried := n.triedRevision
	if n.term == nil {
		if n.leaderToReplace() != nil {
			return false
		}
		tried = n.leaderTriedRevision
	}
	return n.unpublished == nil && tried > 0 && tried >= min(n.publishedRevision, n.activeRevision)
}

// NeedsRevision reports whether the caller should read and prepare the active revision, and then call SetRevision.
func (n *Node) NeedsRevision() bool {
	return n.unpublished == nil && n.triedRevision != n.activeRevision
}

// HasRejectedRevision reports whether the node could not use the last revision that it tried.
func (n *Node) HasRejectedRevision() bool { return n.current.number != n.triedRevision }

// hasLostRevision reports whether a heartbeat's view shows that the store has lost the last revision that the node tried.
// A failover can lose a revision without losing any commit.
func (n *Node) hasLostRevision(view *store.ClusterView) bool {
	if view.Revision == n.triedRevision {
		return n.triedRevision != 0 && view.Digest != n.triedDigest
	}
	return view.Revision < n.triedRevision
}

// forgetRevisionNumbers makes the node load the active revision again, after a failover has lost a revision. The
// number of that revision may be used for another file. The node keeps its config, but takes no offers meanwhile.
func (n *Node) forgetRevisionNumbers() {
	if !n.HasRejectedRevision() {
		n.current.number = 0
	}
	n.triedRevision = 0
	n.previous = parsedRevision{}
}

// Config returns the config that the node uses.
func (n *Node) Config() *config.Config { return cmp.Or(n.current.cfg, n.opts.Config) }

// SetRevision gives the node the result of Membership.Prepare. After an error, the node keeps its current config.
func (n *Node) SetRevision(number int64, digest string, cfg *config.Config, err error) {
	if err == nil && n.HasRejectedRevision() {
		n.AddNotices(event.Event{Kind: event.RejectionEnded, Node: n.opts.Name})
	}
	n.triedRevision = number
	n.triedDigest = digest
	n.activeRevision = max(n.activeRevision, number)
	n.heartbeatDue = true
	if err != nil {
		n.report(event.ConfigRejected, fmt.Sprintf("this node cannot use revision %d of the cluster's config, and leaves its runs to those that can", number), err)
		n.current.cfg = n.Config()
		return
	}
	n.previous = n.current
	n.current = parsedRevision{number: number, cfg: cfg, added: map[string]addedJob{}}
	if n.term == nil {
		// The event is only logged, because the listeners get a config.loaded event from the leader.
		n.log(event.ConfigLoaded, fmt.Sprintf("this node has revision %d of the cluster's config", number), nil)
	}
}
