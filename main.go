// Sidereal is a job scheduler that accounts for every scheduled time.
package main

import (
	"fmt"
	"os"
	_ "time/tzdata" // Zones must work in an image that has none.

	"github.com/sidereal-scheduler/sidereal/internal/cli"
	"github.com/sidereal-scheduler/sidereal/internal/initproc"
)

func main() {
	if os.Getpid() == 1 {
		status, err := initproc.Supervise()
		if err != nil {
			fmt.Fprintln(os.Stderr, "sidereal:", err)
		}
		os.Exit(status)
	}
	os.Exit(cli.Main())
}
