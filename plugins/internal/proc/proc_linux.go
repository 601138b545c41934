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

func isZombie(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The state follows the name, which is in brackets and may hold anything.
	return err != nil || bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}
