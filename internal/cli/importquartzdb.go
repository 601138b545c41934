package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/importer"
	"github.com/sidereal-scheduler/sidereal/internal/importer/quartzdb"
)

func newImportQuartzDB(c *console) *cobra.Command {
	var opts importer.QuartzDBOptions
	var asJSON, noTriggers bool
	cmd := &cobra.Command{
		Use:   "quartz-db URL",
		Short: "Convert the jobs and triggers in Quartz's PostgreSQL tables",
		Long: `Read Quartz's tables in one read-only transaction, and print a jobs.yaml.
Each trigger starts at Quartz's next fire time. Stop Quartz before the final import.
Anything that cannot be converted is reported on standard error.

If your application adds triggers at run time, import in two steps. --no-triggers
prints the jobs file. --json then prints the triggers, as bodies for POST /triggers/batch.

The password can be in PGPASSWORD or ~/.pgpass.`,
		Example: `  sidereal import quartz-db postgres://app@db/shop > jobs.yaml
  sidereal import quartz-db postgres://app@db/shop --no-triggers > jobs.yaml
  sidereal import quartz-db postgres://app@db/shop --json > triggers.jsonl`,
		Args:              expectArgs("URL"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if asJSON && noTriggers {
				return usagef("--json prints only triggers, so it cannot be used with --no-triggers")
			}
			opts.URL = args[0]
			opts.Now = now()
			opts.Local = time.Local
			opts.Warn = func(text string) { c.note("warning: %s", text) }
			if asJSON {
				return importer.QuartzDBBatches(cmd.Context(), opts, c.out)
			}
			yaml, err := importer.QuartzDBFile(cmd.Context(), opts, !noTriggers)
			if err != nil {
				return err
			}
			_, err = c.out.Write(yaml)
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Prefix, "table-prefix", quartzdb.DefaultPrefix, "the `PREFIX` of the tables' names")
	flags.StringVar(&opts.Schema, "schema", "", "the `SCHEMA` of the tables, if several have them")
	flags.StringVar(&opts.Scheduler, "scheduler-name", "", "the `NAME` of the Quartz scheduler, if the tables have several")
	flags.StringVar(&opts.JVMZone, "jvm-timezone", "", "the default time `ZONE` of the JVM that ran Quartz")
	flags.BoolVar(&noTriggers, "no-triggers", false, "print a jobs file without triggers, for use with --json")
	flags.BoolVar(&asJSON, "json", false, "print the triggers as bodies for POST /triggers/batch, one per line")
	return cmd
}
