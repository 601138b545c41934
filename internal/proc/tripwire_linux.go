package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Tripwire has the kernel signal a process group when this process dies,
// however it dies. Unlike a parent-death signal it reaches grandchildren, and
// does not depend on a thread.
//
// It is a pipe with both ends kept here and set to signal-driven I/O. Whichever
// end closes first, the other signals its owner: the group.
type Tripwire struct{ ends [2]int }

// NewTripwire returns a tripwire loaded with SIGKILL. Make it before starting
// the group, so that only Aim is left to do afterwards.
func NewTripwire() (*Tripwire, error) {
	t := new(Tripwire)
	if err := unix.Pipe2(t.ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	t.Load(syscall.SIGKILL)
	t.set(unix.F_SETFL, unix.O_ASYNC)
	return t, nil
}

// Aim sets the group to signal. The kernel keeps the group itself, not its
// number, so a later group with the same number is safe.
func (t *Tripwire) Aim(g Group) { t.set(unix.F_SETOWN, -int(g)) }

// Load sets the signal to send.
func (t *Tripwire) Load(sig syscall.Signal) { t.set(unix.F_SETSIG, int(sig)) }

// Disarm closes the tripwire without firing it. Call it in place of Close.
func (t *Tripwire) Disarm() {
	t.Aim(0)
	t.Close()
}

// Close fires the tripwire. Call it once.
func (t *Tripwire) Close() {
	for _, fd := range t.ends {
		_ = unix.Close(fd)
	}
}

func (t *Tripwire) set(command, arg int) {
	for _, fd := range t.ends {
		_, _ = unix.FcntlInt(uintptr(fd), command, arg) // It fails if the group is gone already.
	}
}
