// Package cli is the sidereal command line. Each command has its own file.
//
// There are two kinds of command. Some, such as check, next and simulate, work from
// the config alone. The others call a running scheduler through package client, and
// embed a target, which finds and connects to it. runs, logs, why and audit can also read
// the store directly, through package service.
//
// Results go to stdout, as text or as JSON lines. Notes and errors go to stderr. All
// output passes through a console, which escapes terminal control characters.
package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// Main runs the command that the process was started with, and returns its exit status.
func Main() int {
	setLocalZone()
	return execute(os.Args[1:], os.Stdout, os.Stderr)
}

func execute(args []string, stdout, stderr io.Writer) int {
	c := &console{stdout: stdout, stderr: stderr, out: bufio.NewWriterSize(stdout, 64<<10)}
	root := newRoot(c)
	root.SetArgs(args)
	root.SetOut(c.out)
	root.SetErr(stderr)
	// Any error from before the command starts is a usage error.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(readEnvVars(cmd.Flags()), exportVars(cmd.Flags()))
		started = err == nil
		c.warnOfUnknownZone(cmd)
		return err
	}
	cmd, err := root.ExecuteC()
	err = cmp.Or(err, c.out.Flush())
	if err == nil {
		return exitOK
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		for _, p := range problems {
			c.note("%s", p)
		}
		return exitFailed
	}
	for line := range strings.Lines("sidereal: " + err.Error()) {
		c.note("%s", strings.TrimSuffix(line, "\n"))
	}
	if _, isUsage := errors.AsType[usageError](err); started && !isUsage {
		return exitFailed
	}
	c.note("Run \"%s --help\" for usage.", cmd.CommandPath())
	return exitUsage
}

func newRoot(c *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "sidereal",
		Short: "A job scheduler that accounts for every scheduled time",
		Long: `Sidereal runs the jobs in jobs.yaml. Every scheduled time gets one recorded
outcome, and none runs twice by accident.`,
		Example: `  sidereal check           find errors in jobs.yaml
  sidereal next            see when its jobs will run
  sidereal run             run them
  sidereal status          see what is wrong, and what to try`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "Run jobs:", newRun(c), newTry(c))
	addGroup(root, "Inspect the scheduler:", newStatus(c), newWhy(c), newJobs(c), newTriggers(c), newPartitions(c), newRuns(c), newLogs(c), newAudit(c), newState(c), newHealth(c), newUI(c))
	addGroup(root, "Control the scheduler:", newTrigger(c), newRerun(c), newCancel(c), newPause(c), newResume(c), newBackfill(c), newStandby(c), newReload(c), newStop(c))
	addGroup(root, "Check a config without running it:", newCheck(c), newNext(c), newSimulate(c), newDiff(c))
	addGroup(root, "Write a jobs file:", newInit(c), newImport(c), newSchema(c))
	root.AddCommand(newPlugin(c), newStore(c), newVersion(c), newCompletion(c), newServePlugin())
	root.SetHelpCommand(newHelp())
	root.SetFlagErrorFunc(explainFlag)
	bindEnvVars(root)
	rejectConflictingValues(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// usageError is a mistake in how a command was called.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// console is where a command writes.
type console struct {
	// out is stdout, buffered. It remembers its first write error, and execute reports it.
	out            *bufio.Writer
	stdout, stderr io.Writer
}

// note writes a line to stderr, after flushing stdout.
func (c *console) note(format string, args ...any) {
	c.out.Flush()
	fmt.Fprintln(c.stderr, show.Text(fmt.Sprintf(format, args...)))
}

// printf writes a line to stdout, with control characters escaped.
func (c *console) printf(format string, args ...any) {
	fmt.Fprintln(c.out, show.Text(fmt.Sprintf(format, args...)))
}

func (c *console) json(object any) error { return show.JSON(c.out, object) }

func (c *console) table(headings ...string) *show.Table {
	return show.NewTable(show.Coloured(c.stdout), headings...)
}
