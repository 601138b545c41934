package proc

import (
	"bufio"
	"os/exec"
	"testing"
)

func TestASampleFindsAPeakThatHasPassed(t *testing.T) {
	t.Parallel()
	const size = 8_000_000
	cmd := exec.CommandContext(t.Context(), "bash", "-c", `printf -v big %8000000s; unset big; echo freed; read line`)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	if !bufio.NewScanner(stdout).Scan() {
		t.Error("the command printed nothing")
	}
	meter := new(Sampler).Start(Group(cmd.Process.Pid), 0, nil)
	members := withDescendants(cmd.Process.Pid)
	meter.sample(members)
	if peak := meter.Stop(nil).PeakMemory; peak < size || peak <= members[0].resident {
		t.Errorf("got a peak of %d bytes, with %d in use now", peak, members[0].resident)
	}
	stdin.Close()
	_ = cmd.Wait() // read fails at the end of its input.
}
