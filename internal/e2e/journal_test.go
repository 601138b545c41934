//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// journalScript is a shell command that records a run in the journal, as the probe plugin does.
const journalScript = `for step in begin end; do printf '{"step":"%s","job":"%s","run":"%s","at":"%s"}\n' ` +
	`$step "$SIDEREAL_JOB" "$SIDEREAL_RUN" "$SIDEREAL_SCHEDULED_AT" >>journal; done`

// entry is a line of the journal, which a job writes when a run begins or ends.
type entry struct {
	Step, Job, Run, Say, Version string
	At, Time                     time.Time
	PID, Attempt                 int
	Recovering                   bool
	// Key is the input named "key", File is the file of a watch trigger, and Event is a listener's event.
	Key, File, Event string
}

// record is a line of "sidereal runs --json".
type record struct {
	Run, Job, Status, Reason, Error string
	At                              time.Time `json:"scheduled_at"`
	RetryAt                         time.Time `json:"retry_at"`
	Count, Attempt                  int
	Key                             string
}

func (r record) ran() bool { return r.Status != "missed" && r.Status != "skipped" }

// decodeLines decodes one JSON value from each line. It ignores an incomplete last line.
func decodeLines[T any](s *testDir, text string) (values []T) {
	s.t.Helper()
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			s.t.Fatalf("%v in %q", err, line)
		}
		values = append(values, value)
	}
	return values
}

// journal returns all entries that the jobs have written, in order.
func (s *testDir) journal() []entry {
	s.t.Helper()
	content, err := os.ReadFile(s.path("journal"))
	if !errors.Is(err, fs.ErrNotExist) {
		must(s.t, err)
	}
	return decodeLines[entry](s, string(content))
}

// journalEntries returns a job's journal entries for one step, "begin" or "end".
func (s *testDir) journalEntries(job, step string) []entry {
	s.t.Helper()
	return slices.DeleteFunc(s.journal(), func(n entry) bool { return n.Job != job || n.Step != step })
}

// awaitEntry waits until a job has written n journal entries for the step, and returns the nth.
func (s *testDir) awaitEntry(job, step string, n int) entry {
	s.t.Helper()
	s.until(job+" writes a journal entry for "+step, func() bool { return len(s.journalEntries(job, step)) >= n })
	return s.journalEntries(job, step)[n-1]
}

// history returns a job's records, sorted by scheduled time.
func (s *testDir) history(job string) []record {
	s.t.Helper()
	records := decodeLines[record](s, s.output("runs", job, "--json", "-n", "0"))
	slices.SortStableFunc(records, func(a, b record) int { return a.At.Compare(b.At) })
	return records
}

// checkHistory compares a job's history with its journal, and returns the history. The engine must
// have stopped. It checks that no scheduled time ran twice, that every run is recorded with
// an outcome, and that every successful run has an "end" entry.
func (s *testDir) checkHistory(job string) []record {
	s.t.Helper()
	ranAt, ended := map[int64]string{}, map[string]bool{}
	for _, n := range s.journalEntries(job, "begin") {
		if _, twice := ranAt[n.At.UnixMilli()]; twice {
			s.t.Errorf("%s ran twice for %v", job, n.At)
		}
		ranAt[n.At.UnixMilli()] = n.Run
	}
	for _, n := range s.journalEntries(job, "end") {
		ended[n.Run] = true
	}
	records := s.history(job)
	for _, r := range records {
		switch {
		case r.Status == "running" || r.Status == "queued":
			s.t.Errorf("no outcome: %+v", r)
		case r.Status == "succeeded" && !ended[r.Run]:
			s.t.Errorf("a successful run has no end entry in the journal: %+v", r)
		case r.ran() && ranAt[r.At.UnixMilli()] == r.Run:
			delete(ranAt, r.At.UnixMilli())
		}
	}
	for at, run := range ranAt {
		s.t.Errorf("%s ran for %v as %s, which is not recorded", job, time.UnixMilli(at).UTC(), run)
	}
	return records
}

// checkIntervalHistory checks the history of a job that runs at an interval, and returns it. Besides comparing
// the history with the journal, it checks that each scheduled time is in exactly one record.
func (s *testDir) checkIntervalHistory(job string, interval time.Duration) []record {
	s.t.Helper()
	records := s.checkHistory(job)
	if len(records) < 2 {
		s.t.Fatalf("%s has too few records to check: %+v", job, records)
	}
	for i, r := range records[1:] {
		before := records[i]
		if want := before.At.Add(time.Duration(before.Count) * interval); !r.At.Equal(want) {
			s.t.Errorf("after %+v\ncomes %+v\nwant one at %v", before, r, want)
		}
	}
	return records
}

// expectOutcome checks that a job has had one run, with an outcome such as "failed timeout".
func (s *testDir) expectOutcome(job, want string) {
	s.t.Helper()
	if records := s.checkHistory(job); len(records) != 1 || count(records, want) != 1 {
		s.t.Errorf("the history of %s is %+v, want one run: %s", job, records, want)
	}
}

// count returns the number of scheduled times with the outcome, which is a status followed by its reason, if any.
func count(records []record, outcome string) (times int) {
	for _, r := range records {
		if strings.TrimSpace(r.Status+" "+r.Reason) == outcome {
			times += r.Count
		}
	}
	return times
}
