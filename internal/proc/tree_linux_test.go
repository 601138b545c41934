package proc

import (
	"bufio"
	"crypto/rand"
	"os"
	"os/exec"
	"testing"
)

func TestMayHaveDescendantsFindsWhatACommandLeft(t *testing.T) {
	// The process that is left prints a line, and exits when the test closes descriptor 3.
	const leftover = `sh -c 'echo ready; read line <&3' &`
	for name, script := range map[string]string{
		"in its session, without the mark": "env -i " + leftover,
		"in a new session, with the mark":  "setsid " + leftover,
	} {
		t.Run(name, func(t *testing.T) {
			gate, _ := testPipe(t)
			output, outputWriter := testPipe(t)
			mark := "MARK=" + rand.Text()
			cmd := exec.Command("/bin/sh", "-c", script)
			cmd.Env = append(os.Environ(), mark)
			cmd.Stdout = outputWriter
			cmd.ExtraFiles = []*os.File{gate}
			leader := startSession(t, cmd)
			outputWriter.Close()
			startSession(t, exec.Command("sleep", "600")) // Another command must not hide the process.
			wantExit(t, cmd, "exit status 0")
			if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
				t.Fatal(err)
			}
			if !MayHaveDescendants(leader, mark) {
				t.Error("the process was not found")
			}
		})
	}
}

func testPipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

func TestIsChildDoesNotReap(t *testing.T) {
	cmd := exec.Command("/bin/sh", "-c", "exit 3")
	pid := int(startSession(t, cmd))
	waitForExit(pid)
	if !isChild(pid) || isChild(os.Getppid()) {
		t.Errorf("got %t for the child and %t for the parent", isChild(pid), isChild(os.Getppid()))
	}
	wantExit(t, cmd, "exit status 3")
}

func TestLatestPIDIsReadAgainAtEachCall(t *testing.T) {
	before := latestPID()
	startSession(t, exec.Command("true"))
	if after := latestPID(); after == 0 || after == before {
		t.Errorf("got %d before a process started, and %d after it", before, after)
	}
}
