package proc

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// PreferForOOMKill has the kernel kill a process, or any process that it starts later, before
// this one when memory runs out. Among those processes, the kernel picks the largest.
func PreferForOOMKill(pid int) {
	// This fails if the process has exited, or if /proc is read-only.
	_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte("1000"), 0)
}

// withDescendants returns a process, and the descendants that main threads have started.
func withDescendants(pid int) Processes {
	p, ok := inspect(pid)
	if !ok {
		return nil
	}
	found := Processes{p}
	id := strconv.Itoa(pid)
	children, _ := os.ReadFile("/proc/" + id + "/task/" + id + "/children") // Not every kernel has it.
	for field := range strings.FieldsSeq(string(children)) {
		child, _ := strconv.Atoi(field)
		found = append(found, withDescendants(child)...)
	}
	return found
}

// peakAtExit returns the peak resident memory of a process, or of the largest descendant that was waited for.
func peakAtExit(state *os.ProcessState) int64 {
	return state.SysUsage().(*syscall.Rusage).Maxrss << 10
}

// inheritedPeak bounds the peak that a child of this process starts with. Linux counts
// the memory that a child had before its exec, which is its parent's.
func inheritedPeak() int64 {
	const slack = 1 << 20 // The kernel's counters are approximate.
	return peakSoFar(os.Getpid()) + slack
}

// peakSoFar returns a process's peak resident memory since its last exec, or 0 if it has exited.
func peakSoFar(pid int) int64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	return memoryField(status, "VmHWM")
}

// proportionalMemory returns a process's resident memory, with each shared page divided among the processes that have it.
func proportionalMemory(p Process) int64 {
	totals, err := os.ReadFile("/proc/" + strconv.Itoa(p.pid) + "/smaps_rollup")
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		// Either we may not read the file, the kernel has no such file, or the process has exited.
		p, _ = inspect(p.pid)
		return p.resident
	}
	return memoryField(totals, "Pss")
}

// memoryField returns the bytes in a line such as "Pss:  120 kB", or 0 if there is no such line.
func memoryField(file []byte, name string) int64 {
	_, rest, _ := bytes.Cut(file, []byte("\n"+name+":"))
	number, _, _ := bytes.Cut(rest, []byte("kB"))
	kibibytes, _ := strconv.ParseInt(string(bytes.TrimSpace(number)), 10, 64)
	return kibibytes << 10
}
