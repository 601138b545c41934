package app

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// unnamedZone is the Source.Zone of a machine whose zone has no IANA name.
const unnamedZone = "Local"

// inClusterZone returns the file's source with the default time zone of the active revision,
// so that schedules do not depend on which node reads the file. A revision whose zone
// could not be loaded, or has no name, has no zone to keep.
func (c *cluster) inClusterZone(ctx context.Context, file store.ConfigFile) (*config.Source, error) {
	var src, active config.Source
	if err := json.Unmarshal(file.Source, &src); err != nil {
		return nil, fmt.Errorf("read this node's config: %w", err)
	}
	revision, err := c.Revision(ctx)
	if err != nil {
		return nil, err
	}
	readable := json.Unmarshal(revision.Source, &active) == nil
	if readable && active.Zone != "" && active.Zone != unnamedZone && active.ZoneProblem == nil {
		src.Zone = active.Zone
		src.ZoneProblem = nil
	}
	return &src, nil
}

// fallbackConfig is what the node goes by if it cannot use the cluster's revision: its own file, in the cluster's zone.
func (c *cluster) fallbackConfig(ctx context.Context) *config.Config {
	own := c.app.setup().Config
	if c.first.Source == nil {
		return own
	}
	src, err := c.inClusterZone(ctx, c.first)
	if err != nil {
		return own // The engine reports the store's failure.
	}
	cfg, err := own.Adopt(src)
	if err != nil {
		return own
	}
	return cfg
}

// warnOfOtherZone says once that the node's own default zone is not used.
func (c *cluster) warnOfOtherZone(cfg *config.Config, revision store.Revision) {
	own, active := c.app.reloads.own.Load().Scheduler.Timezone.String(), cfg.Scheduler.Timezone.String()
	if c.warnedOfZone || revision.Digest != c.first.Digest || own == active {
		return
	}
	c.warnedOfZone = true
	c.app.say(event.Event{Kind: event.SchedulerWarning, Node: c.app.engine.Node, Note: fmt.Sprintf(
		"this machine's time zone is %s, but the cluster keeps its default zone, %s; set scheduler.timezone to change it", own, active)})
}
