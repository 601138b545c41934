package sdk

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// children are the process groups that runs have going.
type children struct {
	// starting is read-locked from a fork until its group is noted. exit locks it for good.
	starting sync.RWMutex
	groups   sync.Map // Each proc.Group has its *proc.Tripwire.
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

// exit ends the plugin, and the commands that are in progress.
func (c *children) exit(status int) {
	c.starting.Lock()
	var groups []proc.Group
	for group := range c.groups.Range {
		groups = append(groups, group.(proc.Group))
	}
	if len(groups) > 0 {
		proc.NewFamily(groups...).End()
	}
	if leadsSession() {
		proc.EndSession(os.Getpid())
	}
	c.temp.Remove()
	os.Exit(status)
}

// MkdirTemp makes a private folder for a few small files, in memory if there is
// room. Remove it before the run ends. Unlike one from os.MkdirTemp, it is also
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

// start starts a command that leads a group. Until release is called, the kernel
// kills that group if this process dies.
func (c *children) start(cmd *exec.Cmd) (group proc.Group, err error) {
	tripwire, err := proc.NewTripwire()
	if err != nil {
		return 0, err
	}
	c.starting.RLock()
	defer c.starting.RUnlock()
	err = proc.Start(cmd, func() {
		group = proc.Group(cmd.Process.Pid)
		tripwire.Aim(group)
		c.groups.Store(group, tripwire)
	})
	if err != nil {
		tripwire.Close()
	}
	return group, err
}

// release lets the processes that are left in a group outlive the plugin.
func (c *children) release(group proc.Group) {
	c.starting.RLock() // If exit has killed the command, that is not to be reported as its own failure.
	defer c.starting.RUnlock()
	if tripwire, ok := c.groups.LoadAndDelete(group); ok {
		tripwire.(*proc.Tripwire).Disarm()
	}
}

func (c *children) isRunning(group proc.Group) bool {
	_, ok := c.groups.Load(group)
	return ok
}
