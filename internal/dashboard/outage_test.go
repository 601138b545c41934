package dashboard_test

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestTheOverviewShowsAnOutageAndAnUndeliveredAlert(t *testing.T) {
	b := launch(t)
	e := start(t, `scheduler: {misfire_threshold: 1s}
listeners:
  - {name: pager, events: [job.failing], retry: {attempts: 1}, command: "echo the webhook was revoked >&2; exit 1"}
jobs:
  - {name: poll, every: 1s, command: "true"}
  - {name: backup, command: "false"}`)
	e.finish("backup")
	e.awaitEnd(e.history("pager")[0].Run)
	e.kill()
	time.Sleep(4 * time.Second) // This is the outage, and the real binary has no virtual clock.
	e.run()
	b.signIn(e)
	b.see(".banner", "The scheduler was down for up to", "1 job missed")
	b.see("[aria-label^=Missed]", "poll", "The scheduler was down")
	b.see("[aria-label^=Undelivered]", "pager", "backup", "the webhook was revoked")
	b.inspect("outage")
	b.click("See what was missed")
	b.see("tbody", "poll", "Missed", "The scheduler was down")

	missed, err := e.Runs(t.Context(), client.RunsQuery{Status: client.Missed})
	must(t, err)
	gap := missed.Runs[0]
	for _, record := range missed.Runs {
		if record.Count > gap.Count {
			gap = record
		}
	}
	b.open("run", "run", gap.Run)
	b.click("Run again")
	b.click("Preview")
	b.see("dialog", "runs will be queued.")
	b.click(eval[string](b, `document.querySelector("dialog .primary").innerText`))
	b.await(`document.querySelectorAll('tbody .tag[href$=%q]').length === %d`, gap.Run, gap.Count)
}
