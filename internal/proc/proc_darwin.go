package proc

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Self returns a path that runs this program.
func Self() (string, error) { return os.Executable() }

// dieWithThread does nothing: macOS has no parent-death signal.
func dieWithThread(*syscall.SysProcAttr) {}

// DeathSignal does nothing on macOS, where a pipe's signal cannot be chosen. Only the
// lifeline ends plugins there.
type DeathSignal struct{}

// NewDeathSignal returns a DeathSignal that is never sent.
func NewDeathSignal() (*DeathSignal, error) { return &DeathSignal{}, nil }

// SetGroup does nothing.
func (*DeathSignal) SetGroup(Group) {}

// SetSignal does nothing.
func (*DeathSignal) SetSignal(syscall.Signal) {}

// Cancel does nothing.
func (*DeathSignal) Cancel() {}

// Close does nothing.
func (*DeathSignal) Close() {}

func allPIDs() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // Without it, only known groups are killed.
	pids := make([]int, len(all))
	for i := range all {
		pids[i] = int(all[i].Proc.P_pid)
	}
	return pids
}

// inspect returns false if the process has exited.
func inspect(pid int) (Process, bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	session, _ := unix.Getsid(pid) // A zombie has none.
	return Process{
		pid:     pid,
		name:    unix.ByteSliceToString(info.Proc.P_comm[:]),
		parent:  int(info.Eproc.Ppid),
		group:   Group(info.Eproc.Pgid),
		session: Group(session),
		age:     time.Since(time.Unix(info.Proc.P_starttime.Unix())),
		zombie:  info.Proc.P_stat == zombie,
	}, true
}

// isChild is not needed on macOS, where latestPID is unknown.
func isChild(int) bool { return false }

// newOutputPipe returns a pipe whose write end is for a child.
func newOutputPipe() (r, w *os.File, err error) { return os.Pipe() }

// latestPID is unknown on macOS.
func latestPID() int { return 0 }

// waitForExit does nothing: on macOS, threads do not count against the process limit.
func waitForExit(int) {}

// ReserveThreads does nothing, for the same reason.
func ReserveThreads() {}

// environOf returns a process's arguments and initial environment, separated by NUL bytes, if they are readable.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environ
}
