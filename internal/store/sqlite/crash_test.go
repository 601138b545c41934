package sqlite

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/store"
)

const (
	pathVariable = "SQLITE_TEST_PATH"
	crashBatch   = 10
)

// inChild returns a command that runs this test again, with pathVariable set.
func inChild(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), pathVariable+"="+path)
	return cmd
}

func TestKillLosesNoCommit(t *testing.T) {
	if path := os.Getenv(pathVariable); path != "" {
		for l := lead(t, path); ; {
			must(t, l.add(crashBatch, 1000))
			fmt.Println(int(l.last))
		}
	}
	path := newPath(t)
	for round := range 5 {
		cmd := inChild(t, path)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		acknowledged := 0
		lines := bufio.NewScanner(out)
		for n := 0; lines.Scan(); n++ {
			if _, err := fmt.Sscan(lines.Text(), &acknowledged); err != nil {
				t.Fatalf("the writer printed %q", lines.Text())
			}
			if n == 3*round {
				must(t, cmd.Process.Kill())
			}
		}
		_ = cmd.Wait()

		h, err := OpenHistory(t.Context(), path)
		must(t, err)
		runs, err := h.Runs(t.Context(), store.RunFilter{})
		must(t, err)
		must(t, h.Close())
		if acknowledged == 0 || len(runs) != acknowledged && len(runs) != acknowledged+crashBatch {
			t.Fatalf("history has %d records, and %d were acknowledged", len(runs), acknowledged)
		}
	}
}

// A limit on file size makes writes fail as on a full disk. It holds for a whole process.
func TestCommitsResumeWhenThereIsRoom(t *testing.T) {
	path := os.Getenv(pathVariable)
	if path == "" {
		if out, err := inChild(t, newPath(t)).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	l := lead(t, path)
	var roomy syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	signal.Ignore(syscall.SIGXFSZ)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: roomy.Max}))
	failures := 0
	for range 40 {
		if l.add(crashBatch, 10_000) != nil {
			failures++
		}
	}
	if failures == 0 {
		t.Fatal("no commit failed")
	}
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
	must(t, l.add(crashBatch, 10_000))
	expectCount(t, l, (41-failures)*crashBatch)
}
