package proc

import (
	"bytes"
	"maps"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Family is a command's process group, and the groups that its descendants have
// moved to, as GNU timeout does.
//
// A session for each command would name them all, but would hide a new command
// from whoever sweeps our session after we are killed. So they are found by
// their parents or, once orphaned, by a variable that they have inherited.
type Family struct {
	groups map[Group]bool
	mark   []byte
}

// NewFamily returns the family of a command that was given mark, a NAME=VALUE of its own.
func NewFamily(group Group, mark string) *Family {
	return &Family{groups: map[Group]bool{group: true}, mark: []byte(mark + "\x00")}
}

// Terminate asks the family to end, and after the grace period ends it.
func (f *Family) Terminate(grace time.Duration) {
	deadline := time.Now().Add(grace)
	f.find()
	// A stopped process could not tidy up, and would get SIGHUP when the leader died.
	f.signal(syscall.SIGCONT)
	f.signal(syscall.SIGTERM)
	poll(deadline, func() bool {
		// The number of a group that is gone may be given to another.
		maps.DeleteFunc(f.groups, func(g Group, _ bool) bool { return g.isGone() })
		return len(f.groups) == 0
	})
	f.End()
}

// End kills the family, and waits until it is gone.
func (f *Family) End() {
	poll(time.Now().Add(killWait), func() bool {
		found := f.find()
		f.signal(syscall.SIGKILL)
		return !found
	})
}

func (f *Family) signal(sig syscall.Signal) {
	for group := range f.groups {
		group.Signal(sig)
	}
}

// find adds the groups of all descendants, and reports whether any is running.
// An orphan in a session of its own is a daemon, and is left alone.
func (f *Family) find() (found bool) {
	ours, self := Group(syscall.Getpgrp()), os.Getpid()
	session, _ := unix.Getsid(0)
	var members []int
	children, groupOf := map[int][]int{}, map[int]Group{}
	for _, pid := range allPIDs() {
		id, err := unix.Getpgid(pid)
		if err != nil || id <= 1 || Group(id) == ours {
			continue
		}
		parent, alive := parentOf(pid)
		if !alive {
			continue
		}
		children[parent], groupOf[pid] = append(children[parent], pid), Group(id)
		sid, _ := unix.Getsid(pid)
		if f.groups[Group(id)] || sid == session && parent != self && bytes.Contains(environOf(pid), f.mark) {
			members = append(members, pid)
		}
	}
	for i := 0; i < len(members); i++ {
		pid := members[i]
		f.groups[groupOf[pid]] = true
		members = append(members, children[pid]...)
		delete(children, pid)
	}
	return len(members) > 0
}
