package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// matchJobs returns the job with that key or else, in the file's order, those
// that it matches as a glob, whose * takes in the slash after a group too.
func matchJobs(cfg *config.Config, pattern string) ([]*config.Job, error) {
	if i := slices.IndexFunc(cfg.Jobs, func(job *config.Job) bool { return job.Key == pattern }); i >= 0 {
		return cfg.Jobs[i : i+1], nil
	}
	var jobs []*config.Job
	for _, job := range cfg.Jobs {
		if config.MatchGlob(pattern, job.Key) {
			jobs = append(jobs, job)
		}
	}
	if jobs == nil {
		return nil, fmt.Errorf("no job matches %q; %s", pattern, service.SuggestJob(cfg, pattern))
	}
	return jobs, nil
}

// completeJobs offers the keys of the config at *path for a command's first most arguments.
func completeJobs(path *string, most int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) >= most || readVariables(cmd.Flags()) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		cfg, _, _ := config.Load(*path) // A file with mistakes still has names.
		if cfg == nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		for _, job := range cfg.Jobs {
			if job.Key != "" && strings.HasPrefix(job.Key, typed) && !slices.Contains(args, job.Key) {
				keys = append(keys, job.Key)
			}
		}
		return keys, cobra.ShellCompDirectiveNoFileComp
	}
}
