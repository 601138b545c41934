package status

import (
	"bufio"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func render(t *testing.T, reply string, coloured bool) string {
	t.Helper()
	var s client.Status
	if err := json.Unmarshal([]byte(reply), &s); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	w := bufio.NewWriter(&text)
	Print(w, &s, Style{
		Coloured: coloured,
		Suggest:  func(words ...string) string { return "sidereal " + strings.Join(words, " ") },
		CanRerun: func(string) (bool, string) { return true, "" },
	})
	w.Flush()
	return text.String()
}

func TestTheManualShowsWhatIsPrinted(t *testing.T) {
	page, err := os.ReadFile("../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	got := render(t, `{"name": "billing", "node": "web-1", "now": "2027-03-01T03:20:00Z", "started_at": "2027-02-26T01:00:00Z",
		"counts": {"jobs": 42, "paused": 2, "failing": 1, "running": 1},
		"failing": [{"job": "backup", "next_at": "2027-03-02T03:00:00Z", "last_success_at": "2027-02-28T03:00:00Z",
			"last": {"run": "1c9k2v0q7m3f2", "status": "failed", "finished_at": "2027-03-01T03:02:00Z", "error": "exit status 1: disk full"}}],
		"running": [{"job": "reports/sales", "run": "1c9k2v0q7m3ab", "status": "running", "started_at": "2027-03-01T01:15:00Z"}],
		"next": [{"job": "reports/stock", "next_at": "2027-03-01T03:15:00Z", "held": "pool-full"},
			{"job": "sync", "next_at": "2027-03-01T03:25:00Z", "description": "every 5 minutes"}],
		"pools": [{"name": "default", "size": 10}, {"name": "reports", "size": 1, "running": 1, "waiting": 1, "holders": ["reports/sales"]}]}`, false)
	if !strings.Contains(string(page), "```text\n"+got+"```") {
		t.Errorf("it prints\n%s", got)
	}
}

func TestTheHolderOfALockIsNamed(t *testing.T) {
	got := render(t, `{"now": "2027-03-01T03:20:00Z", "counts": {"running": 1},
		"running": [{"job": "vacuum", "run": "1c9k2v0q7m3ab", "status": "running", "started_at": "2027-03-01T01:15:00Z"}],
		"next": [{"job": "backup", "next_at": "2027-03-01T03:15:00Z", "held": "limit"}],
		"limits": [{"name": "db", "max": 1, "running": 1, "waiting": 1, "holders": ["vacuum"], "waiters": ["backup"]}]}`, false)
	if !strings.Contains(got, "sidereal cancel 1c9k2v0q7m3ab") || !strings.Contains(got, "db     1 of 1  vacuum   backup") {
		t.Errorf("it prints\n%s", got)
	}
}

func TestOnlyATriggersNameIsShownWithItsJob(t *testing.T) {
	got := render(t, `{"now": "2027-03-01T03:20:00Z", "next": [{"job": "backup", "trigger": "month end", "next_at": "2027-03-01T03:25:00Z"},
		{"job": "sync", "trigger": "every 1h", "unnamed": true, "next_at": "2027-03-01T03:30:00Z"}]}`, false)
	if !strings.Contains(got, "backup:month end") || !strings.Contains(got, "sync ") || strings.Contains(got, "sync:") {
		t.Errorf("it prints\n%s", got)
	}
}

func TestARequestThatWaitsForANodeIsShown(t *testing.T) {
	got := render(t, `{"now": "2027-03-01T03:20:00Z", "counts": {"queued": 1}, "next": [{"job": "rotate", "trigger": "manual", "partition": "web-2",
		"next_at": "2027-03-01T03:15:00Z", "held": "no-node", "held_by": "the node web-2 has left"}]}`, false)
	for _, want := range []string{"waiting to start", "rotate[web-2]:manual  5m ago  no-node", "sidereal why rotate --partition web-2"} {
		if !strings.Contains(got, want) {
			t.Errorf("it does not print %q:\n%s", want, got)
		}
	}
}

func TestAReadOnlyCallerIsToldWhichCommandsNeedAnotherToken(t *testing.T) {
	got := render(t, `{"read_only": true, "failing": [{"job": "backup", "last": {"run": "1c9k2v0q7m3f2", "reason": "error"}}]}`, false)
	if !strings.Contains(got, "failed:  sidereal logs") || !strings.Contains(got, "with a token that can make changes:  sidereal rerun") {
		t.Errorf("it prints\n%s", got)
	}
}

func TestAFailingListenerDoesNotHideHowToRepairAJob(t *testing.T) {
	got := render(t, `{"failing": [{"job": "page", "listener": true, "last": {"run": "1c9k2v0q7m3f3", "reason": "error"}},
		{"job": "backup", "last": {"run": "1c9k2v0q7m3f2", "reason": "error"}}]}`, false)
	if !strings.Contains(got, "sidereal rerun 1c9k2v0q7m3f2") || !strings.Contains(got, "\npage ") {
		t.Errorf("it prints\n%s", got)
	}
}

func TestEveryTroubleIsToldAsText(t *testing.T) {
	const escape = `\u001b[2J`
	ill := strings.Repeat(`,{"job": "ill`+escape+`", "paused": true, "last": {"error": "`+escape+`"}}`, 20)[1:]
	reply := `{"name": "` + escape + `", "standby": true, "store_error": "disk ` + escape + `",
		"config": {"rejected": {"errors": [{"message": "bad ` + escape + `"}]}}, "counts": {"failing": 70, "overdue": 60},
		"failing": [` + ill + `], "overdue": [` + ill + `], "nodes": [{"name": "a", "ready": true, "leader": true}, {"name": "b"}]}`
	got := render(t, reply, false)
	for _, want := range []string{
		"the store cannot be written, on standby, the jobs file is rejected, 70 jobs failing, 60 jobs overdue, a node is not accepting runs\n",
		`disk \x1b[2J`, `bad \x1b[2J`, "sidereal standby --off", "sidereal resume ill",
		"the other 62:  sidereal jobs --only failing", "the other 52:  sidereal jobs --only overdue",
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "\x1b") {
			t.Errorf("it lacks %q, or has an escape:\n%s", want, got)
		}
	}
	if got := render(t, reply, true); !strings.HasPrefix(got, "\x1b[31m") || strings.Contains(got, "\x1b[2J") {
		t.Errorf("in colour it prints %q", got)
	}
}

func TestStuckRunsUndeliveredAlertsAndTheLastOutage(t *testing.T) {
	const reply = `{"name": "billing", "now": "2027-03-01T03:20:00Z", "counts": {"stuck": 1, "undelivered": 1},
		"stuck": [{"job": "sync", "run": "1c9k2v0q7m3ab", "started_at": "2027-03-01T01:20:00Z"}],
		"undelivered": [{"listener": "page", "event": "job.stuck", "job": "sync", "since": "2027-03-01T03:00:00Z", "error": "status 500"}],
		"last_outage": {"since": "2027-02-28T21:00:00Z", "until": "2027-03-01T00:00:00Z", "missed": 9, "job_count": 3,
			"jobs": [{"job": "backup", "missed": 1}, {"job": "sync", "missed": 6}]}}`
	got := render(t, reply, false)
	for _, want := range []string{
		"needs attention: 1 job stuck, 1 alert not delivered\n", "sidereal cancel 1c9k2v0q7m3ab", "job.stuck sync", "status 500",
		"lasted up to 3h. 3 jobs missed 9 scheduled times.", "backup (1), sync (6), and 1 more",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("it lacks %q:\n%s", want, got)
		}
	}
}
