package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/compare"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
)

type diffCommand struct {
	*console
	from, until string
	count       uint
	asJSON      bool
}

// jobDiff is one changed job in the output of diff --json.
type jobDiff struct {
	Job         string           `json:"job"`
	Listener    bool             `json:"listener,omitempty"`
	Change      compare.Verb     `json:"change"`
	Changes     []compare.Change `json:"changes"`
	Gained      []client.Time    `json:"gained"`
	GainedCount int64            `json:"gained_count"`
	Lost        []client.Time    `json:"lost"`
	LostCount   int64            `json:"lost_count"`
	Until       client.Time      `json:"until"`
	Estimated   bool             `json:"estimated,omitempty"`
}

func newDiff(c *console) *cobra.Command {
	d := &diffCommand{console: c}
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two configs, including their scheduled times",
		Long: `Compare two configs by meaning, not by text, and print Markdown for a pull
request. References stay unresolved. It exits with 0 whether or not they differ.`,
		Example: `  sidereal diff jobs.yaml jobs.new.yaml
  sidereal diff <(git show main:jobs.yaml) jobs.yaml --until +30d`,
		Args: expectArgs("OLD", "NEW"),
		RunE: func(_ *cobra.Command, args []string) error { return d.print(args[0], args[1]) },
	}
	cmd.Flags().StringVar(&d.from, "from", "now", "the `TIME` after which times are compared")
	cmd.Flags().StringVar(&d.until, "until", "+365d", "the last `TIME` compared; a relative one counts from --from")
	cmd.Flags().UintVarP(&d.count, "count", "n", 3, "list the first `N` times that a job gains and loses; all are counted")
	varFlag(cmd)
	jsonFlag(cmd, &d.asJSON)
	return cmd
}

func (d *diffCommand) print(oldPath, newPath string) error {
	if d.count > maxListed {
		return usagef("-n is %d, past the limit of %d", d.count, maxListed)
	}
	before, after, err := loadBoth(oldPath, newPath)
	if err != nil {
		return err
	}
	if err := after.Refusals().Err(); err != nil {
		return err
	}
	for _, refusal := range before.Refusals() { // The new config may be the one that corrects them.
		refusal.Cause = "warning: " + refusal.Cause
		d.note("%s", refusal)
	}
	zone := after.Scheduler.Timezone
	window, err := parseRange(d.from, d.until, zone)
	if err != nil {
		return err
	}
	report := compare.Configs(before, after, window, int(d.count))
	if !d.asJSON {
		report.Markdown(d.out, window, zone)
		return nil
	}
	for _, setting := range report.Settings {
		if err := d.json(setting); err != nil {
			return err
		}
	}
	for _, job := range report.Jobs {
		if err := d.json(jobDiff{
			Job: job.Key, Listener: job.Listener, Change: job.Verb, Changes: append([]compare.Change{}, job.Changes...), Until: convert.Time(job.Until),
			Gained: convert.Times(job.Gained.First), GainedCount: job.Gained.Count,
			Lost: convert.Times(job.Lost.First), LostCount: job.Lost.Count, Estimated: job.Estimated,
		}); err != nil {
			return err
		}
	}
	return nil
}

// loadBoth reports the problems of both configs at once.
func loadBoth(oldPath, newPath string) (before, after *config.Config, err error) {
	before, after, oldErr, newErr := config.LoadVersions(oldPath, newPath)
	oldProblems, _ := errors.AsType[config.Problems](oldErr)
	newProblems, _ := errors.AsType[config.Problems](newErr)
	return before, after, cmp.Or(oldProblems.Merge(newProblems).Err(), oldErr, newErr)
}
