package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// vector is one conformance case. JSON is YAML, so its trigger goes into a config as it is.
type vector struct {
	ID                 string
	Trigger, Calendars json.RawMessage
	From, Until        string
	DownFrom           string `json:"down_from"`
	DownUntil          string `json:"down_until"`
	Next               []string
	Runs               []vectorRun
}

type vectorRun struct {
	ScheduledAt string `json:"scheduled_at"`
	StartedAt   string `json:"started_at"`
}

// eachVector gives test each case of a file, with the path of a config that has its trigger.
func eachVector(t *testing.T, file string, test func(v vector, path string)) {
	vectors := decodeLines[vector](t, readFile(t, "../../schedule/testdata/vectors/"+file+".jsonl"))
	if len(vectors) == 0 {
		t.Fatal("the file has no cases")
	}
	for _, v := range vectors {
		content := fmt.Sprintf("jobs:\n  - {name: job, command: \"true\", triggers: [%s]}\n", v.Trigger)
		if v.Calendars != nil {
			content += fmt.Sprintf("calendars: %s\n", v.Calendars)
		}
		test(v, writeConfig(t, content))
	}
}

func TestVectorsThroughNext(t *testing.T) {
	for _, file := range []string{"cron", "interval", "calendar-interval", "daily-interval", "calendars", "dst", "reported"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			eachVector(t, file, func(v vector, path string) {
				n := 6
				if file == "reported" {
					n = len(v.Next)
				}
				got := decodeLines[struct{ Next []string }](t, succeed(t, "next", "-f", path, "--from", v.From, "-n", fmt.Sprint(n), "--json"))
				if len(got) != 1 || !slices.Equal(got[0].Next, v.Next) {
					t.Errorf("%s: %s\n got %v\nwant %v", v.ID, v.Trigger, got, v.Next)
				}
			})
		})
	}
}

func TestInvalidVectorsThroughCheck(t *testing.T) {
	t.Parallel()
	eachVector(t, "cron-invalid", func(v vector, path string) {
		var stdout, stderr bytes.Buffer
		status := execute([]string{"check", "-f", path}, &stdout, &stderr)
		column := len(`  - {name: job, command: "true", triggers: [`) + bytes.Index(v.Trigger, []byte(`"cron":`)) + len(`"cron":`) + 1
		if status != exitFailed || !strings.HasPrefix(stderr.String(), fmt.Sprintf("%s:2:%d: ", path, column)) {
			t.Errorf("%s: %s exits with %d: %s", v.ID, v.Trigger, status, &stderr)
		}
	})
}

func TestMisfireVectorsThroughSimulate(t *testing.T) {
	t.Parallel()
	type logged struct {
		Time, Event string
		ScheduledAt string `json:"scheduled_at"`
	}
	eachVector(t, "misfire", func(v vector, path string) {
		log := succeed(t, "simulate", "-f", path, "--from", v.From, "--until", v.Until, "--outage", v.DownFrom+"/"+v.DownUntil, "--json")
		var got []vectorRun
		for _, e := range decodeLines[logged](t, log) {
			if e.Event == "run.started" {
				got = append(got, vectorRun{ScheduledAt: e.ScheduledAt, StartedAt: e.Time})
			}
		}
		if !slices.Equal(got, v.Runs) {
			t.Errorf("%s: %s\n got %v\nwant %v", v.ID, v.Trigger, got, v.Runs)
		}
	})
}
