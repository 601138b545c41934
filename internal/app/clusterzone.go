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

// sourceWithClusterTimeZone returns the file's source with the default time zone of the current revision,
// so that schedules do not depend on which node reads the file. If the revision's zone has no name or
// could not be loaded, the file's zone is left unchanged.
func (c *clusterMember) sourceWithClusterTimeZone(ctx context.Context, file store.ConfigFile) (*config.Source, error) {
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

// fallbackConfig returns the config to use if the node rejects the cluster's revision. That is the
// node's own config file, with the cluster's default time zone.
func (c *clusterMember) fallbackConfig(ctx context.Context) *config.Config {
	own := c.app.activeConfig()
	if c.startFile.Source == nil {
		return own
	}
	src, err := c.sourceWithClusterTimeZone(ctx, c.startFile)
	if err != nil {
		return own // The engine reports the store's failure.
	}
	cfg, err := own.Adopt(src, &c.revisionLoader)
	if err != nil {
		return own
	}
	return cfg
}

// warnIfTimeZoneDiffers logs once that this machine's time zone differs from the cluster's default zone.
// It checks only a revision that matches the file that this node started with.
func (c *clusterMember) warnIfTimeZoneDiffers(cfg *config.Config, revision store.Revision) {
	own := c.app.localConfig().Scheduler.Timezone.String()
	active := cfg.Scheduler.Timezone.String()
	if c.warnedOfZone || revision.Digest != c.startFile.Digest || own == active {
		return
	}
	c.warnedOfZone = true
	c.app.publish(event.Event{Kind: event.SchedulerWarning, Node: c.app.engine.Node, Note: fmt.Sprintf(
		"this machine's time zone is %s, but the cluster keeps its default zone, %s; set scheduler.timezone to change it", own, active)})
}
