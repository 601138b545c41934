package engine

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// revisions is how a node stands with the cluster's config.
type revisions struct {
	// file is its own. proposal is why that is still to be proposed, or nil.
	file     store.ConfigFile
	proposal *store.PublishMode
	// upload is the proposal that is being sent, or nil.
	upload *upload
	// inForce is the store's revision, proposed what its own last proposal left
	// in force, and considered the last that it has tried to parse.
	inForce, proposed, considered int64
	// previous serves the offers that were on their way when current came.
	current, previous catalogue
}

// upload is one call of the store's Propose. Its outcome may be read once done is set.
type upload struct {
	proposal *store.PublishMode
	number   int64
	err      error
	done     atomic.Bool
}

// Propose has the node's file, which has changed or is forced, put in force for the cluster.
func (n *Node) Propose(file store.ConfigFile, on store.PublishMode) {
	if n.proposal != nil {
		on = max(on, *n.proposal)
	}
	n.file, n.proposal, n.due = file, &on, true
}

// publish comes after a heartbeat has named the file, so that a node that starts meanwhile does not undo it.
func (n *Node) publish(ctx context.Context) error {
	if n.proposal == nil {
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
	n.inForce, n.proposed = max(n.inForce, u.number), u.number
	// The file may have been proposed again during the upload.
	if n.proposal == u.proposal {
		n.proposal = nil
	} else {
		n.due = true
	}
	return nil
}

// startUpload sends a large file beside the loop, so that heartbeats and jobs carry on.
func (n *Node) startUpload(ctx context.Context) {
	u, file := &upload{proposal: n.proposal}, n.file
	n.upload = u
	send := func(ctx context.Context) {
		u.number, u.err = n.opts.Store.PublishConfig(ctx, file, *u.proposal)
		u.done.Store(true)
	}
	if len(file.Source) > n.opts.BatchBytes {
		n.opts.Background(send)
	} else {
		send(ctx)
	}
}

// heeded reports whether there is a leader that has seen the node's file, as its requests may count on.
func (n *Node) heeded() bool {
	considered := n.leaderConsidered
	if n.term != nil {
		considered = n.considered
	}
	if n.term == nil && n.leaderToReplace() != nil {
		return false
	}
	return n.proposal == nil && considered > 0 && considered >= min(n.proposed, n.inForce)
}

// Outdated reports whether the caller should fetch and prepare the revision in force, for Adopt.
func (n *Node) Outdated() bool { return n.proposal == nil && n.considered != n.inForce }

// hasRejectedRevision reports whether the node could not use the last revision that it prepared.
func (n *Node) hasRejectedRevision() bool { return n.current.number != n.considered }

// Adopt takes what Membership.Prepare made of a revision.
func (n *Node) Adopt(number int64, cfg *config.Config, err error) {
	n.considered, n.inForce, n.due = number, max(n.inForce, number), true
	if err != nil {
		n.say(event.ConfigRejected, fmt.Sprintf("this node cannot use revision %d of the cluster's config, and leaves its runs to those that can", number), err)
		if n.current.cfg == nil {
			n.current.cfg = n.opts.Config
		}
		return
	}
	n.previous, n.current = n.current, catalogue{number: number, cfg: cfg}
	if n.term == nil {
		// Listeners hear it from the leader.
		n.log(event.ConfigLoaded, fmt.Sprintf("this node has revision %d of the cluster's config", number), nil)
	}
}
