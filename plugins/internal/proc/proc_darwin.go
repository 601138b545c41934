package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Self returns a path that runs this program.
func Self() (string, error) { return os.Executable() }

// DieWithThread does nothing: macOS has no parent-death signal.
func DieWithThread(*syscall.SysProcAttr) {}

// Tripwire does nothing on macOS, where a pipe cannot choose its signal. The
// lifeline alone ends plugins there.
type Tripwire struct{}

// NewTripwire returns a tripwire that never fires.
func NewTripwire() (*Tripwire, error) { return &Tripwire{}, nil }

// Aim does nothing.
func (*Tripwire) Aim(Group) {}

// Load does nothing.
func (*Tripwire) Load(syscall.Signal) {}

// Close does nothing.
func (*Tripwire) Close() {}

func allPIDs() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // Without it, only known groups are ended.
	pids := make([]int, len(all))
	for i := range all {
		pids[i] = int(all[i].Proc.P_pid)
	}
	return pids
}

// parentOf does not count a zombie as alive.
func parentOf(pid int) (parent int, alive bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, false
	}
	return int(info.Eproc.Ppid), info.Proc.P_stat != zombie
}

// environOf returns a process's arguments and first variables, each ended by NUL, if we may read them.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environ
}
