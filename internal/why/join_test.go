package why_test

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestAJoinNamesItsMissingParents(t *testing.T) {
	r := start(t, `
jobs:
  - {name: early, command: x, cron: 0 1 * * *}
  - {name: fine, command: x, cron: 0 3 * * *}
  - {name: broken, command: x, cron: 0 3 * * *}
  - {name: near, command: x, after: {all: [early, fine], within: 6h}}
  - {name: both, command: x, after: {all: [broken, fine]}}`)
	r.until("1 02:00")
	for _, at := range []string{"", "1 01:00", "1 03:00"} {
		r.expect("near", at, client.CauseUpstream, "near is waiting for fine to succeed for a time within 6h of 2027-03-01 01:00:00 UTC.", "fine is next due")
	}
	r.until("1 04:00")
	r.expect("near", "1 03:00", client.CauseRan)
	r.expect("near", "", client.CauseNotDue, "It last ran for 2027-03-01 03:00:00 UTC")
	r.expect("both", "1 03:00", client.CauseUpstream, "both skipped its run at 2027-03-01 03:00:00 UTC", "(broken failed)")
}
