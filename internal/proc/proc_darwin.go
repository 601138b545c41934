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

// Tripwire does nothing on macOS, where a pipe cannot choose its signal. The
// lifeline alone ends plugins there.
type Tripwire struct{}

// NewTripwire returns a tripwire that never fires.
func NewTripwire() (*Tripwire, error) { return &Tripwire{}, nil }

// Aim does nothing.
func (*Tripwire) Aim(Group) {}

// Load does nothing.
func (*Tripwire) Load(syscall.Signal) {}

// Disarm does nothing.
func (*Tripwire) Disarm() {}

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

// inspect is false if the process is gone.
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

// latestPID is unknown on macOS.
func latestPID() int { return 0 }

// awaitExit does nothing: on macOS, threads do not count against the process limit.
func awaitExit(int) {}

// ReserveThreads does nothing, for the same reason.
func ReserveThreads() {}

// environOf returns a process's arguments and first variables, each ended by NUL, if we may read them.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environ
}
