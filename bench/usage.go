package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const mebibyte = 1 << 20

// processes returns the engines and their plugins.
func (s *testbed) processes() (procfs.Procs, error) {
	all, err := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		stat, err := p.Stat() // An error means that the process has just ended.
		return err != nil || !slices.ContainsFunc(s.engines, func(e *engine) bool {
			return e.process.Pid == p.PID || e.process.Pid == stat.PPID
		})
	}), err
}

// sum adds up a quantity over the processes. It ignores a plugin that ends meanwhile.
func (s *testbed) sum(quantity func(procfs.Proc) (float64, error)) (total float64, _ error) {
	processes, err := s.processes()
	for _, p := range processes {
		value, err := quantity(p)
		if err == nil {
			total += value
		} else if p.PID == s.engines[0].process.Pid {
			return 0, err
		}
	}
	return total, err
}

// memory is the proportional set size in MiB, which counts a shared page once.
func memory(p procfs.Proc) (float64, error) {
	pages, err := p.ProcSMapsRollup()
	return float64(pages.Pss) / mebibyte, err
}

func openFiles(p procfs.Proc) (float64, error) {
	n, err := p.FileDescriptorsLen()
	return float64(n), err
}

// cpuTime returns nanoseconds. It reads the clock of clock_getcpuclockid(3), because /proc counts in steps of 10 ms.
func cpuTime(p procfs.Proc) (float64, error) {
	var t unix.Timespec
	err := unix.ClockGettime(int32(^p.PID<<3|2), &t)
	return float64(t.Nano()), err
}

func (s *testbed) cpuDuring(wait func() error) (time.Duration, error) {
	before, err := s.sum(cpuTime)
	if err != nil {
		return 0, err
	}
	if err := wait(); err != nil {
		return 0, err
	}
	after, err := s.sum(cpuTime)
	return time.Duration(after - before), err
}

// profile starts recording a phase with perf, if --profile is set, and ends the previous recording. It
// records the whole machine, to include PostgreSQL and commands.
func (s *testbed) profile(phase string) {
	if s.options.profile == "" {
		return
	}
	s.endProfile()
	s.profiles++
	file := filepath.Join(s.bin, fmt.Sprintf("%02d-%s-%s-%s.perf", s.profiles, s.current.name, s.current.store, phase))
	perf := exec.Command("perf", "record", "--quiet", "-e", "cpu-clock", "-F", "2000", "-g", "-a", "--no-bpf-event", "-o", file)
	perf.Stderr = os.Stderr
	if err := perf.Start(); err != nil {
		s.fail(err)
		return
	}
	s.endProfile = sync.OnceFunc(func() {
		_ = perf.Process.Signal(os.Interrupt)
		_ = perf.Wait() // It exits on that signal, and prints any other error itself.
	})
}
