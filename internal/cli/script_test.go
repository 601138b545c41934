package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store/sqlite"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

// patience is how long a test waits for an engine, on a machine that may be loaded.
const patience = time.Minute

func TestMain(m *testing.M) {
	// Under the race detector, each plugin and command would wait a second to exit.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"sidereal": func() { os.Exit(Main()) }})
}

// TestScripts types the commands in testdata. Set UPDATE=1 to rewrite what they expect.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("UPDATE") != "",
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "seed": seed, "until": until, "capture": capture, "paste": paste},
		Setup: func(env *testscript.Env) error {
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", os.Getenv("GORACE"))
			return nil
		},
	})
}

// exits runs a program that must end with a status: exits STATUS PROGRAM ARGS.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d", status)
	}
}

// until runs a program again and again, until what it prints has a match: until PATTERN PROGRAM ARGS.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if err := ts.Exec(args[1], args[2:]...); err == nil && pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("there is still no match")
		}
	}
}

// capture sets a variable to a pattern's group in the last output: capture NAME PATTERN.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("there is no match")
	}
	ts.Setenv(args[0], found[1])
}

// paste gives a shell the command that the last output suggests for a purpose: paste PURPOSE.
func paste(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(`(?m)^  To ` + args[0] + `:  (.*)$`).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("there is no such suggestion")
	}
	ts.Check(ts.Exec("sh", "-c", found[1]))
}

// seed makes a store with a file's records, oldest first: seed STATE-DIR FILE COPIES.
func seed(ts *testscript.TestScript, _ bool, args []string) {
	copies, err := strconv.Atoi(args[2])
	ts.Check(err)
	var changes model.Changes
	for line := range strings.Lines(strings.Repeat(ts.ReadFile(args[1]), copies)) {
		var record struct {
			model.Run
			Output []output.Line
		}
		ts.Check(json.Unmarshal([]byte(line), &record))
		record.ID = event.FirstRunID + event.RunID(len(changes.Runs)+1)
		changes.Runs = append(changes.Runs, record.Run)
		if record.Output != nil {
			changes.Outputs = append(changes.Outputs, model.Output{Run: record.ID, Data: new(output.Kept).Encode(record.Output...)})
		}
	}
	ctx := context.Background()
	ts.Check(os.MkdirAll(ts.MkAbs(args[0]), 0o700))
	store, err := sqlite.Open(ctx, ts.MkAbs(args[0]+"/sidereal.db"))
	ts.Check(err)
	epoch, err := store.Lead(ctx)
	ts.Check(err)
	ts.Check(errors.Join(store.Commit(ctx, epoch, &changes), store.Close()))
}
