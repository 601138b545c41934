//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			skipUnlessCI(t, "this needs %s", program)
		}
	}
}

// exampleDir returns a test folder with an example's unmodified jobs file. The example needs the given programs.
func exampleDir(t *testing.T, name string, programs ...string) *testDir {
	t.Helper()
	need(t, programs...)
	return newTestDir(t, readFile(t, repository, "examples", name, "jobs.yaml"))
}

// shell runs a script that must succeed, and returns what it printed.
func (s *testDir) shell(script string) string {
	s.t.Helper()
	out, err := s.command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (h *hook) awaitText(s *testDir, want string) {
	s.t.Helper()
	if got := receive(s, h.calls).Text; !strings.Contains(got, want) {
		s.t.Errorf("the message is %q, want %q in it", got, want)
	}
}

func TestBackupExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "backup", "sqlite3", "gzip")
	alerts := s.hook("ALERT_URL")
	s.shell(`mkdir backups; for day in $(seq 10 29); do touch backups/app-2001-01-$day.db.gz; done`)
	e := s.start()
	s.output("trigger", "backup")
	e.await(event{Event: "run.retrying", Job: "backup"})
	s.shell(`sqlite3 new.db "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"; mv new.db app.db`)
	e.await(succeeded("backup"))
	equal(t, "backups", s.shell("ls -A backups | wc -l"), "14\n")
	equal(t, "the restored note", s.shell(`gzip -dc "$(ls backups/* | tail -n 1)" > restored; sqlite3 restored 'SELECT * FROM notes'`), "kept\n")
	e.never(event{Event: "job.failing"})

	// Only the last attempt raises the alert. It would be minutes away, so the test shortens the delay.
	e.edit(strings.Replace(readFile(t, s.path("jobs.yaml")), "delay: 2s", "delay: 1ms", 1))
	s.shell("mv app.db away.db")
	s.output("trigger", "backup")
	alerts.awaitText(s, "backup is failing")
	s.shell("mv away.db app.db")
	s.output("trigger", "backup")
	alerts.awaitText(s, "backup is healthy")
}

func TestExportExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "export", "sqlite3")
	s.shell(`sqlite3 shop.db "CREATE TABLE orders (id INTEGER PRIMARY KEY, item); INSERT INTO orders (item) VALUES ('tea'), ('jam')"`)
	e := s.start()
	e.await(succeeded("export"))
	e.kill()
	s.shell(`sqlite3 shop.db "INSERT INTO orders (item) VALUES ('oats')"`)
	s.start()
	s.output("trigger", "export", "--wait")
	equal(t, "a run with no new order", s.output("trigger", "export", "--wait"), "nothing new\n")
	equal(t, "the exports", s.shell(`ls -A exports; cat exports/* | tr -d '\r'`),
		"orders-after-0.csv\norders-after-2.csv\nid,item\n1,tea\n2,jam\nid,item\n3,oats\n")
}

func TestInboxExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "inbox", "awk")
	const sound, ragged = "item,count\ntea,2\n", "item,count\ntea\n"
	s.write("inbox/"+specialChars+".csv", sound)
	s.write("inbox/notes.txt", "")
	e := s.start()
	s.write("inbox/ragged.csv", ragged)
	e.await(succeeded("intake"))
	e.await(event{Job: "intake", Line: "line 2 has 1 columns, not 2"})
	e.await(event{Event: "run.failed", Job: "intake"})
	equal(t, "accepted", s.shell("cat accepted/*"), sound)
	equal(t, "the file's name is kept", strings.HasSuffix(s.shell("printf %s accepted/*"), "-"+specialChars+".csv"), true)
	equal(t, "rejected", s.shell("cat rejected/*"), ragged)
	left, err := os.ReadDir(s.path("inbox"))
	must(t, err)
	equal(t, "files left", len(left), 1)
}

func TestWebhookExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "webhook")
	chat := s.hook("SLACK_WEBHOOK")
	chat.down.Store(true)
	e := s.start()
	e.await(event{Event: "run.retrying", Job: "chat"})
	chat.down.Store(false)
	for range 3 {
		e.await(event{Event: "run.failed", Job: "heartbeat"})
	}
	s.write("heartbeat", "")
	chat.awaitText(s, "heartbeat is failing")
	chat.awaitText(s, "heartbeat is healthy")
	e.stop()
	equal(t, "further messages", len(chat.calls), 0)
	equal(t, "the URL is in the log", strings.Contains(e.log.String(), chat.url), false)
}
