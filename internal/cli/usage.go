package cli

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
)

// describeUsage returns a run's CPU time and peak memory. Each is empty if it was not measured.
func describeUsage(run *client.Run) (cpu, memory string) {
	if run.CPUMillis == nil {
		return "", ""
	}
	if run.PeakMemoryBytes > 0 {
		const mebibyte = 1 << 20
		memory = fmt.Sprintf("%.1fMiB", float64(run.PeakMemoryBytes)/mebibyte)
	}
	return show.Duration(time.Duration(*run.CPUMillis) * time.Millisecond), memory
}
