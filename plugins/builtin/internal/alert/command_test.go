package alert

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestAShellReadsTheCommandAsIntended(t *testing.T) {
	const awkward = `it's "a" $(job) *;!`
	for _, c := range []struct {
		event Event
		want  string
	}{
		{Event{Name: "job.failing", Job: "a", Run: "r1"}, "rerun|r1|--wait|"},
		{Event{Name: "job.failing", Job: "a", Run: "r1", stateDir: "/" + awkward}, "rerun|r1|--wait|--state-dir|/" + awkward + "|"},
		{Event{Name: "job.stuck", Job: "a", Run: "r1"}, "cancel|r1|"},
		{Event{Name: "fire.missed", Job: "a", Run: "r1", Count: 1, ScheduledAt: "2027-01-01T03:00:00Z"}, "rerun|r1|--at|2027-01-01T03:00:00Z|--wait|"},
		{Event{Name: "fire.missed", Job: "a", Run: "r1", Count: 2}, "why|a|"},
		{Event{Name: "job.overdue", Job: awkward}, "why|" + awkward + "|"},
		{Event{Name: "job.overdue", Job: "a", Partition: awkward, Count: 1}, "why|a|--partition|" + awkward + "|"},
		{Event{Name: "job.overdue", Job: "a", Partition: "a```b", Count: 1}, "why|a|"},
		{Event{Name: "job.failing", Job: "a", Run: "r1", Partition: "x", Partitions: []string{"x", "y"}, Count: 2}, "why|a|"},
		{Event{Name: "job.overdue", Job: "--help"}, "status|"},
		{Event{Name: "job.overdue", Job: "a```b"}, "status|"},
		{Event{Name: "job.overdue", Job: strings.Repeat("x", 500)}, "status|"},
		{Event{Name: "config.rejected"}, "status|"},
	} {
		command := c.event.command()
		got, err := exec.Command("sh", "-c", `sidereal() { printf '%s|' "$@"; }; `+command).Output()
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %q, %v, want %q", command, got, err, c.want)
		}
	}
}

func TestAMessageCountsThePartitionsThatItLeavesOut(t *testing.T) {
	long := strings.Repeat("x", 200)
	for _, c := range []struct {
		names []string
		want  string
	}{
		{[]string{"acme", "globex"}, "Partitions: acme, globex and 998 more\nPartition: acme\n"},
		{slices.Repeat([]string{long}, 20), "Partitions: " + long + " and 999 more\n"},
	} {
		e := Event{Name: "job.failing", Job: "a", Partition: c.names[0], Partitions: c.names, Count: 1000}
		if got := e.Message(1000).Details + "\n"; !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q in it", got, c.want)
		}
	}
}
