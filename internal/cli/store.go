package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres"
	"github.com/sidereal-scheduler/sidereal/internal/store/transfer"
)

// progressInterval is how often a long copy reports its progress.
const progressInterval = 5 * time.Second

func newStore(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Back up, restore, move and migrate the store",
		Example: `  sidereal store backup monday.db
  sidereal store mark-restored
  sidereal store copy
  sidereal store migrate --print`,
		RunE: showSubcommands,
	}
	cmd.AddCommand(newStoreBackup(c), newStoreCopy(c), newStoreMarkRestored(c), newStoreMigrate(c))
	return cmd
}

func newStoreBackup(c *console) *cobra.Command {
	var path, stateDir string
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the SQLite store to a new file",
		Long: `Write a consistent snapshot of the SQLite store to a new file. The scheduler may be
running. To restore it, put it in an empty state folder as sidereal.db. The
first start from it skips everything that was due before that start.`,
		Example: "  sidereal store backup /backups/sidereal-$(date +%F).db",
		Args:    expectArgs("a file to write"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return usagef("the argument is empty; give a file to write")
			}
			if err := app.BackUp(cmd.Context(), path, stateDir, args[0]); err != nil {
				return err
			}
			c.printf("backed up the store to %s", args[0])
			return nil
		},
	}
	configFlag(cmd, &path)
	varFlag(cmd)
	stateDirFlag(cmd, &stateDir)
	return cmd
}

func newStoreMarkRestored(c *console) *cobra.Command {
	var path, stateDir string
	cmd := &cobra.Command{
		Use:   "mark-restored",
		Short: "Mark a store as restored from a backup, so that nothing runs twice",
		Long: `Mark the store as restored from a backup. The next start then skips everything
that was due before it, because that may have run after the backup was taken.
Run this after the restore, and before any node starts. A file that
"sidereal store backup" wrote has the mark already.`,
		Example: `  psql -v ON_ERROR_STOP=1 billing < monday.sql
  sidereal store mark-restored`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			name, err := app.MarkRestored(cmd.Context(), path, stateDir, func(wait time.Duration) {
				c.note("the store lists recent nodes; waiting up to %v to see whether any is still running", wait.Truncate(time.Second)+time.Second)
			})
			if err != nil {
				return err
			}
			c.printf("marked %s as restored; the next start skips everything that was due before it", name)
			return nil
		},
	}
	configFlag(cmd, &path)
	varFlag(cmd)
	stateDirFlag(cmd, &stateDir)
	return cmd
}

func newStoreCopy(c *console) *cobra.Command {
	var path, stateDir string
	cmd := &cobra.Command{
		Use:   "copy",
		Short: "Move the SQLite store to PostgreSQL",
		Long: `Copy the SQLite store to the PostgreSQL database that the config names, and verify
the copy. The SQLite store is then retired, so that it cannot run alongside the
cluster. Stop the scheduler and edit the config first, and start the nodes
afterwards. If the copy fails, run it again.`,
		Example: `  sidereal stop
  $EDITOR jobs.yaml        # scheduler.name, and store: {type: postgres, url: …}
  sidereal store copy`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reportedAt := time.Now()
			to, n, err := app.CopyStore(cmd.Context(), path, stateDir, func(n transfer.Counts) {
				if time.Since(reportedAt) >= progressInterval {
					reportedAt = time.Now()
					c.note("%s and %s so far", show.Count(n.Records, "record"), show.Count(n.Outputs, "output"))
				}
			})
			if err != nil {
				return err
			}
			if n == (transfer.Counts{}) {
				c.printf("%s already has everything", to)
			} else {
				c.printf("copied %s, %s and %s to %s", show.Count(n.Jobs, "job"), show.Count(n.Triggers, "trigger"), show.Count(n.Records, "record"), to)
			}
			c.printf(`the SQLite store is retired; start the nodes with "sidereal run"`)
			return nil
		},
	}
	configFlag(cmd, &path)
	varFlag(cmd)
	stateDirFlag(cmd, &stateDir)
	return cmd
}

func newStoreMigrate(c *console) *cobra.Command {
	var path string
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or update the schema in PostgreSQL, or print its SQL",
		Long: `Create the schema "sidereal" in the config's PostgreSQL database, or bring it up to
date. A node does this when it starts, so you need this command only if the
node's role lacks the privileges. --print needs neither a config nor a database.`,
		Example: `  sidereal store migrate
  sidereal store migrate --print | psql -v ON_ERROR_STOP=1 billing`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if printOnly {
				_, err := fmt.Fprint(c.out, postgres.MigrationSQL())
				return err
			}
			from, to, err := app.Migrate(cmd.Context(), path)
			switch {
			case err != nil:
				return err
			case from == to:
				c.printf("the schema is up to date, at version %d", to)
			default:
				c.printf("migrated the schema to version %d", to)
			}
			return nil
		},
	}
	configFlag(cmd, &path)
	varFlag(cmd)
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the SQL, and change nothing")
	return cmd
}
