package app

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// revisionWithOtherVars compares this node's config variables with those of the cluster's current
// revision. If a value differs because either of them overrides it, the function warns that this
// node's file is not used, and returns the revision's number. Otherwise it returns 0.
func (c *clusterMember) revisionWithOtherVars(ctx context.Context, own *config.Source) (int64, error) {
	if len(own.Vars) == 0 {
		return 0, nil
	}
	revision, err := c.Revision(ctx)
	if err != nil || revision.Number == 0 {
		return 0, err
	}
	var active config.Source
	if err := json.Unmarshal(revision.Source, &active); err != nil {
		return 0, fmt.Errorf("read the cluster's config: %w", err)
	}
	names := own.DifferentVars(&active)
	if len(names) == 0 {
		return 0, nil
	}
	var differences []string
	for _, name := range names {
		differences = append(differences, fmt.Sprintf("%s is %q here and %q in the cluster", name, own.Vars[name].Value, active.Vars[name].Value))
	}
	c.app.publish(event.Event{Kind: event.SchedulerWarning, Node: c.app.engine.Node, Note: fmt.Sprintf(
		"this node's file is not used, because its variables differ: %s; to use its file and values on all nodes, run `sidereal reload` on this node",
		strings.Join(differences, ", "))})
	return revision.Number, nil
}
