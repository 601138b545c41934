package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// Self returns a path that runs this very program, even after an upgrade has
// replaced its file.
func Self() (string, error) { return "/proc/self/exe", nil }

// DieWithThread has the kernel kill the child when the thread that started it
// ends. Lock the goroutine to its thread for as long as the child lives.
func DieWithThread(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

func allPIDs() []int {
	entries, _ := os.ReadDir("/proc") // Without /proc, only known groups are ended.
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// parentOf does not count a zombie as alive, since a container may have no init to reap it.
func parentOf(pid int) (parent int, alive bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The state and the parent follow the name, which is in brackets and may hold anything.
	fields := bytes.SplitN(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" "), 4)
	if len(fields) < 4 {
		return 0, false
	}
	parent, err := strconv.Atoi(string(fields[2]))
	return parent, err == nil && string(fields[1]) != "Z"
}

// environOf returns a process's first variables, each ended by NUL, if we may read them.
func environOf(pid int) []byte {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return environ
}
