// Sidereal is a job scheduler that accounts for every scheduled time.
package main

import (
	"fmt"
	"os"
	"runtime"
	_ "time/tzdata" // Zones must work in an image that has none.

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/sidereal-scheduler/sidereal/internal/cli"
	"github.com/sidereal-scheduler/sidereal/internal/initproc"
)

func main() {
	runtime.MemProfileRate = 0 // Nothing reads the heap profile, and its tables take memory.
	if os.Getpid() == 1 {
		status, err := initproc.Supervise()
		if err != nil {
			fmt.Fprintln(os.Stderr, "sidereal:", err)
		}
		os.Exit(status)
	}
	// The runtime follows a container's CPU limit by itself, but not its memory
	// limit. An error means that there is none to be found, as on macOS.
	_, _ = memlimit.Set()
	os.Exit(cli.Main())
}
