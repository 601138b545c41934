package cli

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// describeUsage returns a run's CPU time and peak memory. Both are empty if the run started no command.
func describeUsage(run *client.Run) (cpu, memory string) {
	if run.CPUMillis == nil {
		return "", ""
	}
	const mebibyte = 1 << 20
	return show.Duration(time.Duration(*run.CPUMillis) * time.Millisecond), fmt.Sprintf("%.1fMiB", float64(run.PeakMemoryBytes)/mebibyte)
}
