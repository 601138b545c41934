package proc

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Process is a snapshot of one process.
type Process struct {
	pid, parent int
	// A session has the id of its leader's group.
	group, session Group
	// name is the program's name. Its arguments are left out, as they may hold secrets.
	name string
	age  time.Duration
	// environEnd is the address where its environment ends, on Linux. It is 0 during an exec.
	environEnd int
	// cpu includes the time of the children that it has waited for. cpu, resident, virtual and forked are set only on Linux.
	cpu time.Duration
	// resident and virtual are its memory, in bytes.
	resident, virtual int64
	// forked is true if it has not called exec since it was created.
	forked bool
	// zombie processes count as ended, since a container may have no init to reap them.
	zombie bool
}

// Processes is a list of processes.
type Processes []Process

// String names the first few on one line: "gzip (pid 12), sleep (pid 14)".
func (ps Processes) String() string {
	const maxNamed = 10
	var names []string
	for _, p := range ps[:min(len(ps), maxNamed)] {
		quoted := strconv.Quote(p.name)
		names = append(names, fmt.Sprintf("%s (pid %d)", quoted[1:len(quoted)-1], p.pid))
	}
	if len(ps) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(ps)-maxNamed))
	}
	return strings.Join(names, ", ")
}

// scanMu allows one scan at a time, so that many runs that end together do not each need a thread.
var scanMu sync.Mutex

// scan lists the processes that we may see.
func scan() Processes {
	scanMu.Lock()
	defer scanMu.Unlock()
	pids := allPIDs()
	all := make(Processes, 0, len(pids))
	for _, pid := range pids {
		if p, ok := inspect(pid); ok {
			all = append(all, p)
		}
	}
	return all
}
