package show

import (
	"regexp"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

var namedZone = regexp.MustCompile(`\(([^ ()]+)\)(?:$|, except on )`)

// Zone is the zone that a schedule's words name, or otherwise if they name none.
func Zone(spec *schedule.Spec, otherwise *time.Location) *time.Location {
	if found := namedZone.FindStringSubmatch(spec.Describe()); found != nil {
		if zone, err := schedule.LoadZone(found[1]); err == nil {
			return zone
		}
	}
	return otherwise
}
