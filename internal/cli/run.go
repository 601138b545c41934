package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
	"github.com/sidereal-scheduler/sidereal/internal/systemd"
)

func newRun(c *console) *cobra.Command {
	var opts app.Options
	var format string
	var labels []string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the scheduler",
		Long: `Run the jobs, and log one event per line. Changes to the config and to the plugin
folder take effect automatically. SIGHUP reloads them immediately.

After SIGTERM or SIGINT no new runs start, and the runs in progress get
shutdown_timeout to finish. A second signal cancels them immediately.`,
		Example: `  sidereal run
  sidereal run -f /etc/sidereal --state-dir /var/lib/sidereal
  sidereal run --log-format text | tee sidereal.log`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			style, err := c.logStyle(eventlog.Format(format))
			if err != nil {
				return err
			}
			opts.Labels, err = config.ParseLabels(labels)
			if err != nil {
				return usagef("%s", err)
			}
			signals := make(chan os.Signal, 8)
			signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
			// A closed stdout must not stop the scheduler. The signal is caught
			// and not ignored, because jobs would inherit an ignored signal.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

			log := eventlog.New(c.stdout, style)
			opts.Events = log
			opts.Output = log.Output()
			opts.Signals = signals
			opts.Systemd = systemd.FromEnvironment()
			err = app.Run(cmd.Context(), opts)
			if lost := log.Close(); lost != nil {
				c.note("sidereal: %s", lost)
			}
			return err
		},
	}
	configFlag(cmd, &opts.ConfigPath)
	varFlag(cmd)
	stateDirFlag(cmd, &opts.StateDir)
	cmd.Flags().BoolVar(&opts.Standby, "standby", false, "start on standby, and run no jobs until \"sidereal standby --off\"")
	cmd.Flags().StringVar(&opts.Node, "node", "", "this node's `NAME`, overriding scheduler.node")
	cmd.Flags().StringArrayVar(&labels, "label", nil, "a label of this node for run_on, as `NAME=VALUE`; may be repeated")
	cmd.Flags().StringVar(&format, "log-format", "", "the log's `FORMAT`: text (default on a terminal) or json")
	formats := []string{string(eventlog.FormatText), string(eventlog.FormatJSON)}
	_ = cmd.RegisterFlagCompletionFunc("log-format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	return cmd
}

func (c *console) logStyle(format eventlog.Format) (eventlog.Options, error) {
	switch {
	case format == "" && show.Terminal(c.stdout):
		format = eventlog.FormatText
	case format == "":
		format = eventlog.FormatJSON
	case format != eventlog.FormatText && format != eventlog.FormatJSON:
		return eventlog.Options{}, usagef("unknown log format %q; use text or json", format)
	}
	return eventlog.Options{Format: format, Colour: show.Coloured(c.stdout)}, nil
}
