package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// matchJobs returns the job with that key, or else the jobs that match it as a glob, in the file's order.
func matchJobs(cfg *config.Config, pattern string) ([]*config.Job, error) {
	if job := cfg.Job(pattern); job != nil {
		return []*config.Job{job}, nil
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

// splitTrigger parses JOB or JOB:TRIGGER.
func splitTrigger(text string) (job, trigger string, err error) {
	job, trigger, hasColon := strings.Cut(text, ":")
	if hasColon && (job == "" || trigger == "") {
		err = usagef("%q needs a name on each side of the colon; write JOB or JOB:TRIGGER", text)
	}
	return job, trigger, err
}

// joinNames joins the first few names. total may exceed len(names).
func joinNames(names []string, total int) string {
	const maxShown = 10
	if total <= maxShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:min(maxShown, len(names))], ", "), total-maxShown)
}

// completeJobs completes up to maxArgs arguments with the job keys of the config at *path.
func completeJobs(path *string, maxArgs int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) >= maxArgs || readEnvVars(cmd.Flags()) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		cfg, _, _ := config.Load(*path) // A config with errors still has names.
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
