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

func isZombie(pid int) bool {
	const zombie = 5 // SZOMB in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || info.Proc.P_stat == zombie
}
