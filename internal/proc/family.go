package proc

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// unkillableAfter is how long a process may outlast SIGKILL before it is reported.
const unkillableAfter = 250 * time.Millisecond

// Family is the processes of one command: those in its session or its process
// group, and their descendants. An orphan in a session of its own is a daemon,
// and is not a member. A Family is for one goroutine at a time.
type Family struct {
	// ids are the process groups and sessions that had members at the last scan.
	ids map[Group]bool
}

// NewFamily returns the family of the processes that lead these groups, and perhaps sessions.
func NewFamily(leaders ...Group) *Family {
	f := &Family{ids: map[Group]bool{}}
	for _, leader := range leaders {
		f.ids[leader] = true
	}
	return f
}

// Wait reports whether the family ended by itself before ctx did.
func (f *Family) Wait(ctx context.Context) bool {
	return poll(ctx, func() bool { return len(f.Members()) == 0 })
}

// Terminate sends SIGTERM, and waits until the family has ended or the grace period is over.
func (f *Family) Terminate(grace time.Duration) {
	if len(f.Members()) == 0 {
		return
	}
	// A stopped process could not clean up, and would get SIGHUP when the leader died.
	f.signal(syscall.SIGCONT)
	f.signal(syscall.SIGTERM)
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	f.Wait(ctx)
}

// Kill sends SIGKILL until the family has ended. That can take any time, since a
// member may belong to another user or be stuck in the kernel. In that case Kill
// calls unkillable once, and from then on it also returns when ctx ends.
func (f *Family) Kill(ctx context.Context, unkillable func(Processes)) {
	var members Processes
	ended := func() bool {
		members = f.Members()
		f.signal(syscall.SIGKILL)
		return len(members) == 0
	}
	// The last check covers a first scan that took all the time before it sent a signal.
	if pollFor(unkillableAfter, ended) || ended() {
		return
	}
	unkillable(members)
	poll(ctx, ended)
}

// End is Kill for a caller that cannot wait for unkillable processes.
func (f *Family) End() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	f.Kill(ctx, func(Processes) { cancel() })
}

func (f *Family) signal(sig syscall.Signal) {
	for group := range f.ids {
		group.Signal(sig)
	}
}

// Members lists the members that are running.
func (f *Family) Members() Processes { return f.membersAmong(scan()) }

// membersAmong also updates f.ids. An id with no member is dropped, since the kernel may reuse it.
func (f *Family) membersAmong(all Processes) Processes {
	ours := Group(syscall.Getpgrp())
	var members Processes
	children := map[int]Processes{}
	for _, p := range all {
		switch {
		case p.zombie || p.group == ours || p.group <= 1:
		case f.ids[p.group] || f.ids[p.session]:
			members = append(members, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	ids := map[Group]bool{}
	for i := 0; i < len(members); i++ {
		p := members[i]
		members = append(members, children[p.pid]...)
		ids[p.group] = true
		if f.ids[p.session] {
			ids[p.session] = true
		}
	}
	for group := range f.ids {
		// With hidepid, /proc does not list the processes of other users.
		listed := slices.ContainsFunc(all, func(p Process) bool { return p.group == group })
		if !listed && group.exists() {
			members = append(members, Process{pid: int(group), name: "process group"})
			ids[group] = true
		}
	}
	f.ids = ids
	return members
}

// exists counts zombies, and processes that we may not signal.
func (g Group) exists() bool { return !errors.Is(syscall.Kill(-int(g), 0), syscall.ESRCH) }

// MembersAndDaemons lists the members, and any other process that started at or
// after since and has mark in its environment.
func (f *Family) MembersAndDaemons(mark string, since time.Time) Processes {
	all := scan()
	found := f.membersAmong(all)
	for _, p := range all.marked(mark, since) {
		if !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found
}

// MarkedGroups lists the groups of the processes that started at or after since
// and have mark in their environment.
func MarkedGroups(mark string, since time.Time) []Group {
	var groups []Group
	for _, p := range scan().marked(mark, since) {
		groups = append(groups, p.group)
	}
	return groups
}

// marked checks the start time first, because reading an environment is slow.
func (ps Processes) marked(mark string, since time.Time) Processes {
	maxAge := time.Since(since) + time.Second // The kernel's start times are coarse.
	return slices.DeleteFunc(slices.Clone(ps), func(p Process) bool {
		return p.zombie || p.group == 0 || p.age > maxAge || !bytes.Contains(environOf(p.pid), []byte(mark))
	})
}

// MayHaveDescendants is false if a command that led a session has left no process
// in it, and none with mark in its environment. It is much cheaper than a scan.
// isOtherCommand tells the sessions that are known to be unrelated.
func MayHaveDescendants(leader Group, mark string, isOtherCommand func(Group) bool) bool {
	// Ids are given out in order, so a descendant's lies between the leader's and the latest.
	const maxChecked = 500
	ours, _ := unix.Getsid(0)
	for checked := int(leader); ; {
		latest := latestPID()
		if latest < checked || latest > int(leader)+maxChecked {
			return true
		}
		if latest == checked {
			return false
		}
		// A descendant may fork and exit meanwhile, so the latest id is read again.
		for checked < latest {
			checked++
			session, err := unix.Getsid(checked)
			if err != nil || session == 0 || session == ours || isOtherCommand(Group(session)) {
				continue
			}
			if Group(session) == leader || bytes.Contains(environOf(checked), []byte(mark)) {
				return true
			}
		}
	}
}
