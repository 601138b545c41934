package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Self returns a path that runs this same program, even after an upgrade has
// replaced its file.
func Self() (string, error) { return "/proc/self/exe", nil }

// dieWithThread has the kernel kill the child when the thread that started it ends.
func dieWithThread(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

func allPIDs() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil // Without /proc, only known groups are killed.
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // After an error, it still returns the names that it has read.
	pids := make([]int, 0, len(names))
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// inspect returns false if the process has exited or is hidden.
func inspect(pid int) (Process, bool) {
	var buf [1024]byte
	stat := string(readProcFile("/proc/"+strconv.Itoa(pid)+"/stat", buf[:]))
	// The name is in parentheses and may contain any character. The other fields follow it.
	open := strings.IndexByte(stat, '(')
	closing := strings.LastIndexByte(stat, ')')
	fields := make([]string, 0, 64) // This capacity avoids an allocation for each process of a scan.
	for field := range strings.FieldsSeq(stat[closing+1:]) {
		fields = append(fields, field)
	}
	if open < 0 || len(fields) < 49 {
		return Process{}, false
	}
	field := func(number int) int { // As proc(5) numbers them.
		value, _ := strconv.Atoi(fields[number-3])
		return value
	}
	const tick = 10 * time.Millisecond
	const forkNoExec = 0x40 // PF_FORKNOEXEC in linux/sched.h
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // It fails only for an unknown clock.
	return Process{
		pid:        pid,
		name:       stat[open+1 : closing],
		parent:     field(4),
		group:      Group(field(5)),
		session:    Group(field(6)),
		age:        time.Duration(uptime.Nano()) - time.Duration(field(22))*tick,
		environEnd: field(51),
		cpu:        time.Duration(field(14)+field(15)+field(16)+field(17)) * tick,
		resident:   int64(field(24)) * int64(os.Getpagesize()),
		virtual:    int64(field(23)),
		forked:     field(9)&forkNoExec != 0,
		// The state is the first thread's, and other threads may still be running.
		zombie: (fields[0] == "Z" || fields[0] == "X") && field(20) <= 1,
	}, true
}

// isChild reports whether a process is a child of this one that has not been reaped.
func isChild(pid int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// loadavgFD stays open, because the file is read after every command.
var loadavgFD = sync.OnceValues(func() (int, error) {
	return unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0)
})

// latestPID returns the id that the kernel assigned last, or 0 if that is unknown.
func latestPID() int {
	fd, err := loadavgFD()
	if err != nil {
		return 0
	}
	var buf [128]byte
	n, _ := unix.Pread(fd, buf[:], 0)
	load := bytes.TrimSpace(buf[:max(n, 0)])
	pid, _ := strconv.Atoi(string(load[bytes.LastIndexByte(load, ' ')+1:]))
	return pid
}

// readProcFile reads the start of a file in /proc, with fewer system calls than os.ReadFile.
func readProcFile(path string, buf []byte) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Read(fd, buf)
	return buf[:max(n, 0)]
}

// waitForExit waits for a child to exit without reaping it, and without holding a
// thread as os.Process.Wait does. Before Linux 5.10 it returns at once.
func waitForExit(pid int) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	defer pidfd.Close()
	if raw, err := pidfd.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return n > 0 || err != nil
		})
	}
}

// newOutputPipe returns a pipe whose write end is for a child. Unlike os.Pipe, it adds only
// the read end to the runtime's poller, which saves several system calls.
func newOutputPipe() (r, w *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK) // It cannot fail for a new pipe.
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}

// environOf returns a process's initial environment, separated by NUL bytes, if it is readable.
func environOf(pid int) (environ []byte) {
	pollFor(time.Second, func() bool {
		// In the middle of an exec, the file is empty.
		before, ok := inspect(pid)
		var err error
		environ, err = os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
		if len(environ) > 0 || err != nil || !ok || before.zombie {
			return true
		}
		after, _ := inspect(pid)
		return before.environEnd != 0 && after.environEnd == before.environEnd
	})
	return environ
}
