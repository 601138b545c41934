package mail

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func TestAListenerDescribesItsEventUnlessToldOtherwise(t *testing.T) {
	run := &sdk.Run{Job: "email", StateDir: "/var/lib/sidereal", Event: []byte(`{"level": "error", "event": "job.failing",
		"summary": "backup is failing: exit status 1", "job": "backup", "run": "r7", "node": "web-1",
		"scheduled_at": "2027-01-01T03:00:00Z", "error": "exit status 1", "output": "no database named ap"}`)}
	const summary = "backup is failing: exit status 1"
	const described = summary + `

Job: backup
Node: web-1
Scheduled: 2027-01-01T03:00:00Z

Output:
no database named ap

Next step:
sidereal rerun r7 --wait --state-dir /var/lib/sidereal
`
	for _, c := range []struct {
		job           Job
		subject, body string
	}{
		{Job{}, summary, described},
		{Job{Subject: "mine"}, "mine", described},
		{Job{Body: new("")}, summary, ""},
	} {
		if subject, body, err := c.job.content(run); err != nil || subject != c.subject || body != c.body {
			t.Errorf("%+v: got %q, %v:\n%s", c.job, subject, err, body)
		}
	}
}
