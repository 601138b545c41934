//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// process is a process id.
type process int

func allProcesses() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, process(pid))
		}
	}
	return all
}

// link reads one of the process's links in /proc. A zombie has none.
func (p process) link(name string) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", int(p), name))
	return target
}

// stat returns a field of /proc/PID/stat as proc(5) numbers them, or 0 if the process is gone.
func (p process) stat(field int) int {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", int(p)))
	fields := strings.Fields(string(content[strings.LastIndexByte(string(content), ')')+1:]))
	if err != nil || len(fields) <= field-3 {
		return 0
	}
	n, _ := strconv.Atoi(fields[field-3])
	return n
}

// children returns the child processes, including zombies.
func (p process) children() []process {
	return slices.DeleteFunc(allProcesses(), func(other process) bool { return process(other.stat(4)) != p })
}

func (p process) cpuTime() time.Duration {
	const tick = 10 * time.Millisecond
	return time.Duration(p.stat(14)+p.stat(15)) * tick
}

func (p process) String() string { return fmt.Sprintf("%d:%s", int(p), p.link("exe")) }

// processes returns the test's engines, plugins and commands, which it finds by their working directory.
func (s *testDir) processes() []process {
	return slices.DeleteFunc(allProcesses(), func(p process) bool { return !strings.HasPrefix(p.link("cwd")+"/", s.dir+"/") })
}

func (s *testDir) awaitNoProcess() {
	s.t.Helper()
	s.until("no process is left", func() bool { return len(s.processes()) == 0 })
}

func (s *testDir) awaitGone(pid int) {
	s.t.Helper()
	s.until(fmt.Sprintf("process %d is gone", pid), func() bool { return !slices.Contains(s.processes(), process(pid)) })
}
