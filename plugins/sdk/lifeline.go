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

// children are the process groups of the commands in progress.
type children struct {
	// starting is read-locked from a fork until its group is recorded. exit locks it and never unlocks it.
	starting sync.RWMutex
	groups   sync.Map // From proc.Group to *proc.DeathSignal.
	// exitFuncs is the set of the *func() that OnExit has registered.
	exitFuncs sync.Map
	// temp is the prefix for temporary folders. It is empty if no host has set one.
	temp    proc.TempPrefix
	sampler proc.Sampler
}

// watchLifeline reads renewals of the lease, and exits when the host closes the pipe or dies.
func (s *server) watchLifeline(fd int) {
	syscall.CloseOnExec(fd)
	go func() {
		lines := bufio.NewScanner(os.NewFile(uintptr(fd), "lifeline"))
		for lines.Scan() { // A read error counts as the end of the pipe.
			var renewal proto.Lease
			if _, err := fmt.Sscanf(lines.Text(), proto.LeaseLine, &renewal.CancelAt, &renewal.KillAt); err == nil {
				s.lease.renew(&renewal)
			}
		}
		s.children.exit(0)
	}()
}

// exit kills the commands in progress, and exits the process.
func (c *children) exit(status int) {
	c.starting.Lock()
	waitForExitFuncs := c.startExitFuncs()
	var groups []proc.Group
	for group := range c.groups.Range {
		groups = append(groups, group.(proc.Group))
	}
	if len(groups) > 0 {
		proc.NewTree(groups...).KillOrGiveUp()
	}
	waitForExitFuncs()
	if isSessionLeader() {
		proc.KillSession(os.Getpid())
	}
	c.temp.Remove()
	os.Exit(status)
}

// MkdirTemp makes a private folder for a few small files, in memory if there is
// room. Remove it before the run ends. Unlike one from os.MkdirTemp, it is also
// removed if the plugin or the engine is killed first.
func (r *Run) MkdirTemp() (string, error) {
	c := r.connOrStub().children
	c.starting.RLock()
	defer c.starting.RUnlock()
	return c.temp.Mkdir()
}

// isSessionLeader is false under a wrapper script. This process then cannot promise to clean up the whole session.
func isSessionLeader() bool {
	session, err := unix.Getsid(0)
	return err == nil && session == os.Getpid()
}

// start starts a command that leads a group. Until release is called, the kernel
// kills that group if this process dies.
func (c *children) start(cmd *exec.Cmd) (group proc.Group, err error) {
	deathSignal, err := proc.NewDeathSignal()
	if err != nil {
		return 0, err
	}
	c.starting.RLock()
	defer c.starting.RUnlock()
	err = proc.Start(cmd, func() {
		group = proc.Group(cmd.Process.Pid)
		deathSignal.SetGroup(group)
		c.groups.Store(group, deathSignal)
	})
	if err != nil {
		deathSignal.Close()
	}
	return group, err
}

// release lets the processes that are left in a group outlive the plugin.
func (c *children) release(group proc.Group) {
	c.starting.RLock() // This blocks if exit has killed the command, so that no failure is reported.
	defer c.starting.RUnlock()
	if deathSignal, ok := c.groups.LoadAndDelete(group); ok {
		deathSignal.(*proc.DeathSignal).Cancel()
	}
}
