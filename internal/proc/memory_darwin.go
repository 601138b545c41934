package proc

import (
	"os"
	"syscall"
)

// PreferForOOMKill does nothing: macOS has no such setting.
func PreferForOOMKill(int) {}

func peakAtExit(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss }

func inheritedPeak() int64 { return 0 }

// peakSoFar is unknown on macOS.
func peakSoFar(int) int64 { return 0 }

// proportionalMemory is unknown on macOS.
func proportionalMemory(Process) int64 { return 0 }

// withDescendants returns nothing, because a Process has no usage on macOS.
func withDescendants(int) Processes { return nil }
