package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/app"
)

// historyFlags say where the store is, for the commands that read it.
type historyFlags struct {
	path, stateDir string
}

func (h *historyFlags) add(cmd *cobra.Command) {
	configFlag(cmd, &h.path)
	stateDirFlag(cmd, &h.stateDir)
	cmd.ValidArgsFunction = completeJobs(&h.path, 1)
}

func (h *historyFlags) open(ctx context.Context) (app.History, error) {
	return app.OpenHistory(ctx, h.path, h.stateDir)
}

// refuseUnknown is for a job with no records. It returns nil if the config has the job.
func (h *historyFlags) refuseUnknown(key string) error {
	cfg, _, _ := config.Load(h.path) // A file with mistakes still has names.
	switch {
	case cfg == nil:
		return fmt.Errorf(`history has no job named %q; "sidereal runs" lists what it has`, key)
	case slices.ContainsFunc(cfg.Jobs, func(job *config.Job) bool { return job.Key == key }):
		return nil
	}
	return fmt.Errorf("no job named %q, in history or in %s; %s", key, h.path, suggestJob(cfg, key))
}
