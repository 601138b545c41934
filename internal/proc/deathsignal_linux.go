package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// DeathSignal has the kernel signal a process group when this process dies, for any
// reason. Unlike PR_SET_PDEATHSIG, it reaches grandchildren and does not depend on a thread.
//
// It is a pipe with both ends open in this process, set to signal-driven I/O with the
// group as their owner. When either end closes, the other end signals the group.
type DeathSignal struct{ ends [2]int }

// NewDeathSignal returns a DeathSignal that sends SIGKILL. Create it before starting
// the group, so that only SetGroup, which cannot fail, is left to do afterwards.
func NewDeathSignal() (*DeathSignal, error) {
	t := new(DeathSignal)
	if err := unix.Pipe2(t.ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	t.SetSignal(syscall.SIGKILL)
	t.set(unix.F_SETFL, unix.O_ASYNC)
	return t, nil
}

// SetGroup sets the group to signal. The kernel keeps a reference to the group, so
// it never signals a later group that reuses the id.
func (t *DeathSignal) SetGroup(g Group) { t.set(unix.F_SETOWN, -int(g)) }

// SetSignal sets the signal to send.
func (t *DeathSignal) SetSignal(sig syscall.Signal) { t.set(unix.F_SETSIG, int(sig)) }

// Cancel frees the DeathSignal without sending the signal. Call it instead of Close.
func (t *DeathSignal) Cancel() {
	t.SetGroup(0)
	t.Close()
}

// Close sends the signal and frees the DeathSignal. Call it only once.
func (t *DeathSignal) Close() {
	for _, fd := range t.ends {
		_ = unix.Close(fd)
	}
}

func (t *DeathSignal) set(command, arg int) {
	for _, fd := range t.ends {
		_, _ = unix.FcntlInt(uintptr(fd), command, arg) // It fails if the group is gone already.
	}
}
