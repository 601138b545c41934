package worker

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/plugins/host"
)

// plugin returns the version of the plugin that the call runs on.
func (c *call) plugin(ctx context.Context) (*host.Plugin, error) {
	return c.worker.opts.Plugins.Describe(ctx, c.setting.pluginDir, c.def.Plugin)
}
