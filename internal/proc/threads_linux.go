package proc

import (
	"os"
	"path"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// ReserveThreads creates, once, the threads that this process may need later. Threads count
// against the process limit, and the Go runtime crashes if it cannot create one. The runtime
// keeps idle threads, so after this call commands can exhaust the limit without crashing it.
func ReserveThreads() { reserveThreads() }

var reserveThreads = sync.OnceFunc(func() {
	// spare is for goroutines that are in a system call.
	const spare = 20
	// The engine and each plugin do this, so each takes only a part of a low limit.
	want := int(min(uint64(runtime.GOMAXPROCS(0)+spare), processLimit()/5))
	release := make(chan struct{})
	defer close(release)
	for range want {
		if pprof.Lookup("threadcreate").Count() >= want {
			return
		}
		locked := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			close(locked)
			<-release
		}()
		<-locked
	}
})

// processLimit returns the lowest of ulimit -u and the limits of our cgroups.
func processLimit() uint64 {
	rlimit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &rlimit) // It fails only for an unknown resource.
	limit := rlimit.Cur
	cgroups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(cgroups)) {
		// A line is ID:CONTROLLERS:PATH. Version 2 has no controllers there.
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "pids" {
			continue
		}
		for dir := path.Join("/sys/fs/cgroup", fields[1], fields[2]); strings.HasPrefix(dir, "/sys/fs/cgroup"); dir = path.Dir(dir) {
			text, _ := os.ReadFile(dir + "/pids.max")
			if n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				limit = min(limit, n)
			}
		}
	}
	return limit
}
