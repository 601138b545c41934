package sdk

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sidereal-scheduler/sidereal/plugins/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// children are the process groups that runs have going.
type children struct {
	// starting is read-locked from a fork until its group is noted. exit locks it for good.
	starting sync.RWMutex
	groups   sync.Map // Keyed by proc.Group.
	// temp starts the paths of their folders. It is empty if no host has given one.
	temp proc.Temp
}

// watchLifeline takes renewals of the lease, and ends the plugin when the host closes the pipe or dies.
func (s *server) watchLifeline(fd int) {
	syscall.CloseOnExec(fd)
	go func() {
		for lines := bufio.NewScanner(os.NewFile(uintptr(fd), "lifeline")); lines.Scan(); { // An error ends it too.
			var renewal proto.Lease
			if _, err := fmt.Sscanf(lines.Text(), proto.LeaseLine, &renewal.CancelAt, &renewal.KillAt); err == nil {
				s.lease.renew(&renewal)
			}
		}
		s.children.exit(0)
	}()
}

// exit ends the plugin, and all that it has started.
func (c *children) exit(status int) {
	c.starting.Lock()
	for group := range c.groups.Range {
		group.(proc.Group).Signal(syscall.SIGKILL)
	}
	if leadsSession() {
		proc.EndSession(os.Getpid())
	}
	c.temp.Remove()
	os.Exit(status)
}

// MkdirTemp makes a private folder for a few small files, in memory where it
// can. Remove it before the run ends. Unlike one from os.MkdirTemp, it is also
// removed if the plugin or the engine is killed first.
func (r *Run) MkdirTemp() (string, error) {
	c := r.linked().children
	c.starting.RLock()
	defer c.starting.RUnlock()
	return c.temp.Mkdir()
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
		c.starting.RLock() // If exit has killed the command, that is not to be reported as its own failure.
		defer c.starting.RUnlock()
		c.groups.Delete(group)
		tripwire.Close()
	}, nil
}
