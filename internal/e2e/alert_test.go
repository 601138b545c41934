//go:build linux

package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

// slackBlock is a block of a Slack message, or an element of one.
type slackBlock struct {
	Text     string
	Elements []slackBlock
}

func (b slackBlock) String() string {
	lines := []string{b.Text}
	for _, element := range b.Elements {
		lines = append(lines, element.String())
	}
	return strings.Join(lines, "\n")
}

func TestReadmeAlertLeadsToARepair(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("pg_dump"); err != nil {
		skipUnlessCI(t, "needs pg_dump")
	}
	server := pgtest.Start(t)
	admin := server.Superuser("postgres")
	admin.Exec(t, "CREATE DATABASE app")
	host, port, err := net.SplitHostPort(admin.Address)
	must(t, err)

	messages := make(chan string, 10)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Blocks []slackBlock }
		_ = json.NewDecoder(r.Body).Decode(&message) // An invalid message lacks the wanted text.
		messages <- slackBlock{Elements: message.Blocks}.String()
	}))
	defer slack.Close()

	_, jobs, _ := strings.Cut(readFile(t, repository, "README.md"), "```yaml\n")
	jobs, _, _ = strings.Cut(jobs, "```")
	// The test waits neither for 03:00 nor for the retries.
	jobs = strings.NewReplacer(`cron: "0 3 * * *"`, "at: startup", "delay: 1m", "delay: 10ms").Replace(jobs)
	s := newTestDir(t, strings.Replace(jobs, "app.tmp app\n", "app.tmp wrong\n", 1))
	s.env = []string{
		"SLACK_WEBHOOK=" + slack.URL + "/services/hunter2", "NO_PROXY=*", "PATH=" + binDir + ":" + os.Getenv("PATH"),
		"PGHOST=" + host, "PGPORT=" + port, "PGUSER=" + admin.User, "PGPASSWORD=" + admin.Password,
	}
	e := s.start()

	alert := receive(s, messages)
	failed := decodeLines[client.Run](s, s.output("runs", "backup", "--json"))[0]
	for _, want := range []string{
		"backup is failing", `database "wrong" does not exist`, "Node: " + failed.Node, "Scheduled: " + failed.ScheduledAt.UTC().Format("2006-01-02T15:04:05"), "Output",
	} {
		if !strings.Contains(alert, want) {
			t.Errorf("want %q in:\n%s", want, alert)
		}
	}
	commands := regexp.MustCompile(`(?m)^sidereal .*`).FindAllString(alert, -1)
	if len(commands) != 1 {
		t.Fatalf("want one command in:\n%s", alert)
	}

	e.edit(jobs)
	s.shell("cd / && " + commands[0])
	if recovery := receive(s, messages); !strings.Contains(recovery, "backup is healthy again") {
		t.Errorf("want a recovery, got:\n%s", recovery)
	}
	repeated := decodeLines[client.Run](s, s.output("runs", "backup", "--json"))[0]
	equal(t, "rerun_of", repeated.RerunOf, failed.Run)
	equal(t, "the scheduled time is the same", repeated.ScheduledAt.Equal(failed.ScheduledAt.Time), true)
	equal(t, "the record has its usage", repeated.CPUMillis != nil, true)
	equal(t, "the dump is complete", strings.Contains(readFile(t, s.path("app.sql")), "dump complete"), true)
	e.stop()
	equal(t, "further messages", len(messages), 0)
	equal(t, "the webhook is in the log", strings.Contains(e.log.String(), "hunter2"), false)
}
