package sdk

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sidereal-scheduler/sidereal/plugins/internal/proc"
)

// children are the process groups that runs have going.
type children struct {
	// starting is read-locked from a fork until its group is noted.
	starting sync.RWMutex
	groups   sync.Map // Keyed by proc.Group.
}

// watchLifeline ends the plugin, and all that it has started, when the host closes the pipe or dies.
func watchLifeline(fd int) *children {
	syscall.CloseOnExec(fd)
	c := new(children)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(uintptr(fd), "lifeline")) // An error ends it too.
		c.starting.Lock()
		for group := range c.groups.Range {
			group.(proc.Group).Signal(syscall.SIGKILL)
		}
		if leadsSession() {
			proc.EndSession(os.Getpid())
		}
		os.Exit(0)
	}()
	return c
}

// leadsSession is false under a wrapper script, which this process cannot answer for.
func leadsSession() bool {
	session, err := unix.Getsid(0)
	return err == nil && session == os.Getpid()
}

// start starts a command that leads a group, and has the kernel kill that group
// if this process dies. Call release when the group is gone.
func (c *children) start(cmd *exec.Cmd) (group proc.Group, release func(), err error) {
	tripwire, err := proc.NewTripwire()
	if err != nil {
		return 0, nil, err
	}
	c.starting.RLock()
	defer c.starting.RUnlock()
	if err := cmd.Start(); err != nil {
		tripwire.Close()
		return 0, nil, err
	}
	group = proc.Group(cmd.Process.Pid)
	tripwire.Aim(group)
	c.groups.Store(group, nil)
	return group, func() {
		c.groups.Delete(group)
		tripwire.Close()
	}, nil
}
