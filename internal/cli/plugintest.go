package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost/conform"
)

func newPluginTest(c *console) *cobra.Command {
	var path, dataText, jobType string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test BINARY",
		Short: "Check a plugin in any language against the protocol",
		Long: `Start a plugin as the scheduler would, and check its handshake, health check,
description, schema, runs, cancellation and lifeline. The command exits with 1 if a check fails.

This really runs the plugin's job, up to 9 times, so give it data that does no harm. A
run that is still going after 2 s is cancelled. To test cancellation well, give data
that makes the job slow. If there is a config, the plugin does not inherit the
variables that its api and store.url refer to.`,
		Example: `  sidereal plugin test plugins/sidereal-plugin-greet
  sidereal plugin test ./count --data '{"steps": 100, "pause": 1}'
  sidereal plugin test plugins/sidereal-plugin-billing --type invoice`,
		Args: expectArgs("BINARY"),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts, err := conformOptions(dataText)
			if err != nil {
				return err
			}
			opts.JobType = jobType
			_, withheld, err := pluginSettings(path)
			if err != nil {
				return err
			}
			c.note("This really runs the plugin's job, several times.")
			return withHost(cmd.Context(), withheld, func(ctx context.Context, h *pluginhost.Host) error {
				failed := 0
				conform.Check(ctx, h, args[0], opts, func(f conform.Finding) {
					if f.Status == conform.Failed {
						failed++
					}
					c.printConformance(f, asJSON)
				})
				if failed > 0 {
					return fmt.Errorf("%s failed %s; docs/protocol.md has the rules", args[0], show.Count(failed, "check"))
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&dataText, "data", "{}", "the job's data, as a `JSON` object")
	cmd.Flags().StringVar(&jobType, "type", "", "the `NAME` of the job type to run, if the plugin has several")
	configFlag(cmd, &path)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func conformOptions(dataText string) (conform.Options, error) {
	const maxDepth = 64
	value, err := data.FromJSON([]byte(dataText), maxDepth)
	if err == nil && !strings.HasPrefix(strings.TrimSpace(dataText), "{") {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return conform.Options{}, usagef(`--data: %w; write a JSON object, such as '{"name": "world"}'`, err)
	}
	dir, err := os.Getwd()
	return conform.Options{
		Data: []byte(dataText),
		Dir:  dir,
		CheckSchema: func(text []byte) error {
			_, err := data.CompileSchema(text)
			return err
		},
		CheckData: func(text []byte) error {
			schema, err := data.CompileSchema(text)
			if err != nil {
				return err
			}
			var causes []string
			for _, p := range schema.Check(value, data.Position{}) {
				causes = append(causes, p.Cause)
			}
			if causes != nil {
				return errors.New(strings.Join(causes, "; ") + "; give data that the schema allows, with --data")
			}
			return nil
		},
	}, err
}

// printConformance prints a finding immediately, because the next may take seconds.
func (c *console) printConformance(f conform.Finding, asJSON bool) {
	defer c.out.Flush()
	if asJSON {
		_ = c.json(f) // execute reports a write error.
		return
	}
	label, colour := "ok  ", show.Green
	switch f.Status {
	case conform.Failed:
		label, colour = "FAIL", show.Red
	case conform.Skipped:
		label, colour = "skip", show.Yellow
	}
	if show.Coloured(c.stdout) {
		label = colour.Paint(label)
	}
	for line := range strings.SplitSeq(f.Detail, "\n") {
		fmt.Fprintf(c.out, "%s  %-14s  %s\n", label, f.Check, show.Text(line))
		// Only the first line has the label and the check's name.
		label = "    "
		f.Check = ""
	}
}
