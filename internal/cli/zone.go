package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// setLocalZone makes every command use the same machine zone as the config.
// Package time does not read a POSIX TZ, and uses UTC for a zone that it cannot load.
func setLocalZone() {
	if zone, _ := config.MachineZone(); zone != time.UTC {
		time.Local = zone
	}
}

// localZoneCommands read or show times in the machine's zone, whatever the config says.
var localZoneCommands = []string{"run", "try", "runs", "logs", "audit", "import"}

func (c *console) warnOfUnknownZone(cmd *cobra.Command) {
	if time.Local == schedule.UnknownZone && slices.Contains(localZoneCommands, cmd.Name()) {
		_, problem := config.MachineZone()
		c.note("warning: times are shown in UTC, because %s", problem)
	}
}

// unknownZoneError is for a command that needs the machine's zone.
func unknownZoneError(alternative string) error {
	_, problem := config.MachineZone()
	return fmt.Errorf("%s; %s, or correct the machine's zone: %s", problem.Cause, alternative, problem.Remedy)
}
