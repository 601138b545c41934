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
type DeathSignal struct {
	ends   [2]int
	signal syscall.Signal
}

// idlePipes has the pipes of cancelled DeathSignals, which have no owner. Reusing
// one is much cheaper than closing it and creating another for the next command.
var idlePipes = make(chan DeathSignal, 16)

// NewDeathSignal returns a DeathSignal that sends SIGKILL. Create it before starting
// the group, so that only SetGroup, which cannot fail, is left to do afterwards.
func NewDeathSignal() (*DeathSignal, error) {
	d := new(DeathSignal)
	select {
	case *d = <-idlePipes:
	default:
		if err := unix.Pipe2(d.ends[:], unix.O_CLOEXEC); err != nil {
			return nil, os.NewSyscallError("pipe", err)
		}
		d.set(unix.F_SETFL, unix.O_ASYNC)
	}
	d.SetSignal(syscall.SIGKILL)
	return d, nil
}

// SetGroup sets the group to signal. The kernel keeps a reference to the group, so
// it never signals a later group that reuses the id.
func (d *DeathSignal) SetGroup(g Group) { d.set(unix.F_SETOWN, -int(g)) }

// SetSignal sets the signal to send.
func (d *DeathSignal) SetSignal(sig syscall.Signal) {
	if sig != d.signal {
		d.signal = sig
		d.set(unix.F_SETSIG, int(sig))
	}
}

// Cancel frees the DeathSignal without sending the signal. Call it only once, instead of Close.
func (d *DeathSignal) Cancel() {
	d.SetGroup(0)
	select {
	case idlePipes <- *d:
	default:
		d.Close()
	}
}

// Close sends the signal and frees the DeathSignal. Call it only once.
func (d *DeathSignal) Close() {
	for _, fd := range d.ends {
		_ = unix.Close(fd)
	}
}

func (d *DeathSignal) set(command, arg int) {
	for _, fd := range d.ends {
		_, _ = unix.FcntlInt(uintptr(fd), command, arg) // It fails if the group is gone already.
	}
}
