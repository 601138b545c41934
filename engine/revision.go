package engine

import (
	"context"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// revisions is how a node stands with the cluster's config.
type revisions struct {
	// file is its own. proposal is why that is still to be proposed, or nil.
	file     File
	proposal *Occasion
	// inForce is the store's revision, proposed what its own last proposal left
	// in force, and considered the last that it has tried to parse.
	inForce, proposed, considered int64
	// previous serves the offers that were on their way when current came.
	current, previous catalogue
}

// Propose has the node's file, which has changed or is forced, put in force for the cluster.
func (n *Node) Propose(file File, on Occasion) {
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
	number, err := n.opts.Store.Propose(ctx, n.file, *n.proposal)
	if err != nil {
		return fmt.Errorf("publish the config: %w", err)
	}
	n.proposal, n.inForce, n.proposed = nil, number, number
	return nil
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
