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

// unkillableAfter is how long a process may survive SIGKILL before it is reported.
const unkillableAfter = 250 * time.Millisecond

// Tree is the processes of one command: those in its session or its process group,
// and their descendants. An orphan in a session of its own is a daemon, and is
// not a member. A Tree is not safe for concurrent use.
type Tree struct {
	// ids are the process groups and sessions that had members at the last scan.
	ids map[Group]bool
}

// NewTree returns the tree of the processes that lead these groups. They may also lead sessions.
func NewTree(leaders ...Group) *Tree {
	t := &Tree{ids: map[Group]bool{}}
	for _, leader := range leaders {
		t.ids[leader] = true
	}
	return t
}

// Wait reports whether the tree ended by itself before ctx did.
func (t *Tree) Wait(ctx context.Context) bool { return poll(ctx, t.hasEnded) }

// Terminate sends SIGTERM, and waits until the tree has ended or the grace period is over.
func (t *Tree) Terminate(grace time.Duration) {
	if t.hasEnded() {
		return
	}
	// A stopped process could not clean up, and would get SIGHUP when the leader died.
	t.signal(syscall.SIGCONT)
	t.signal(syscall.SIGTERM)
	pollFor(grace, t.hasEnded)
}

// Kill sends SIGKILL until every member has exited. That may never happen, because a
// member may belong to another user or be stuck in the kernel. After a short time Kill
// calls unkillable once, and from then on it also returns when ctx ends.
func (t *Tree) Kill(ctx context.Context, unkillable func(Processes)) {
	var members Processes
	ended := func() bool {
		members = t.membersAmong(scan())
		t.signal(syscall.SIGKILL)
		return len(members) == 0
	}
	// The extra check is for a first scan that was so slow that the time ran out before the signal was sent.
	if pollFor(unkillableAfter, ended) || ended() {
		return
	}
	unkillable(members)
	poll(ctx, ended)
}

// KillOrGiveUp is Kill for a caller that cannot wait for unkillable processes.
func (t *Tree) KillOrGiveUp() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	t.Kill(ctx, func(Processes) { cancel() })
}

func (t *Tree) signal(sig syscall.Signal) {
	for group := range t.ids {
		group.Signal(sig)
	}
}

func (t *Tree) hasEnded() bool { return len(t.membersAmong(scan())) == 0 }

// membersAmong returns the running members, and updates t.ids. It drops an id that has
// no member, because the kernel may reuse it.
func (t *Tree) membersAmong(all Processes) Processes {
	ownGroup := Group(syscall.Getpgrp())
	var members Processes
	children := map[int]Processes{}
	for _, p := range all {
		switch {
		case p.zombie || p.group == ownGroup || p.group <= 1:
		case t.ids[p.group] || t.ids[p.session]:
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
		if t.ids[p.session] {
			ids[p.session] = true
		}
	}
	for group := range t.ids {
		// With hidepid, /proc does not list the processes of other users.
		listed := slices.ContainsFunc(all, func(p Process) bool { return p.group == group })
		if !listed && group.exists() {
			members = append(members, Process{pid: int(group), name: "process group"})
			ids[group] = true
		}
	}
	t.ids = ids
	return members
}

// exists is true even if the group has only zombies, or processes that we may not signal.
func (g Group) exists() bool { return !errors.Is(syscall.Kill(-int(g), 0), syscall.ESRCH) }

// MembersAndDaemons lists the members, and any other process that started at or
// after since and has mark in its environment.
func (t *Tree) MembersAndDaemons(mark string, since time.Time) Processes {
	all := scan()
	found := t.membersAmong(all)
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

// marked returns the processes with mark in their environment. It checks the start
// time first, because reading an environment is slow.
func (ps Processes) marked(mark string, since time.Time) Processes {
	maxAge := time.Since(since) + time.Second // The kernel's start times are coarse.
	return slices.DeleteFunc(slices.Clone(ps), func(p Process) bool {
		return p.zombie || p.group == 0 || p.age > maxAge || !bytes.Contains(environOf(p.pid), []byte(mark))
	})
}

// MayHaveDescendants is false if a command that led a session has left no process
// in it, and none with mark in its environment. It is much cheaper than a scan.
func MayHaveDescendants(leader Group, mark string) bool {
	// The kernel assigns process ids in order, so a descendant's id is between the leader's and the latest.
	const maxChecked = 500
	ownSession, _ := unix.Getsid(0)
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
			if err != nil || session == 0 || session == ownSession {
				continue
			}
			if Group(session) == leader {
				return true
			}
			// A session that our own child leads belongs to another command. Reading its
			// environment would be slow, because that waits for an exec in progress.
			if !isChild(session) && bytes.Contains(environOf(checked), []byte(mark)) {
				return true
			}
		}
	}
}
