package eventlog

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func finished() *event.Event {
	at := time.Date(2027, 1, 1, 3, 0, 0, 0, time.UTC)
	return &event.Event{
		Time: at.Add(1250 * time.Millisecond), Kind: event.RunSucceeded, Job: "backup", Trigger: "0 3 * * *",
		Run: event.FirstRunID, ScheduledAt: at, Attempt: 1, Node: "web-1", Took: 1250 * time.Millisecond,
	}
}

func TestJSON(t *testing.T) {
	at := finished().ScheduledAt
	for want, e := range map[string]*event.Event{
		`{"time":"2027-01-01T03:00:01.250Z","level":"info","event":"run.succeeded","summary":"backup succeeded in 1.25s","job":"backup",` +
			`"trigger":"0 3 * * *","run":"1000000000000","scheduled_at":"2027-01-01T03:00:00Z","attempt":1,"node":"web-1","took_ms":1250}`: finished(),
		`{"time":"2027-01-01T03:00:00Z","level":"info","event":"run.output","summary":"plugin p wrote to stdout","plugin":"p","stream":"stdout","line":""}`: {
			Time: at, Kind: event.RunOutput, Plugin: "p", Stream: event.Stdout,
		},
		`{"time":"2027-01-01T03:00:00Z","level":"warn","event":"fire.missed","summary":"n: e","reason":"down","error":"e","count":3}`: {
			Time: at, Kind: event.FireMissed, Note: "n", Reason: event.ReasonDown, Error: "e", Count: 3,
		},
		`{"time":"2027-01-01T03:00:00Z","level":"warn","event":"run.retrying","summary":"a failed on attempt 1, and will try again in 10s",` +
			`"job":"a","attempt":1,"retry_in_ms":10000}`: {Time: at, Kind: event.RunRetrying, Job: "a", Attempt: 1, Took: 10 * time.Second},
	} {
		if got := string(AppendJSON(nil, e)); got != want+"\n" {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestText(t *testing.T) {
	at := finished().ScheduledAt
	var got []byte
	for _, e := range []*event.Event{
		finished(),
		{Time: at, Kind: event.RunOutput, Job: "backup", Stream: event.Stdout, Line: "\"größe\"\t5"},
		{Time: at, Kind: event.RunOutput, Job: "backup", Stream: event.Stderr, Line: "\x1b[2Ja\rb\xff\u202e"},
		{Time: at, Kind: event.RunFailed, Job: "backup", Error: "panic\nat main.go:1"},
		{Time: at, Kind: event.ConfigRejected, Error: "f:1: bad\nf:2: worse"},
		{Time: at, Kind: event.SchedulerWarning, Note: "using the last good config", Error: "f:1: bad"},
	} {
		got = Text{Zone: time.FixedZone("", 3600)}.Append(got, e)
	}
	want := `2027-01-01 04:00:01.250 INFO  run.succeeded     backup succeeded in 1.25s  (run 1000000000000)
2027-01-01 04:00:00.000 INFO  run.output        backup | "größe"	5
2027-01-01 04:00:00.000 INFO  run.output        backup ! \x1b[2Ja\rb\xff\u202e
2027-01-01 04:00:00.000 ERROR run.failed        backup failed: panic
    at main.go:1
2027-01-01 04:00:00.000 ERROR config.rejected   config rejected, with 2 problems; the first is f:1: bad
    f:2: worse
2027-01-01 04:00:00.000 WARN  scheduler.warning using the last good config: f:1: bad
`
	if string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if coloured := string(Text{Colour: true}.Append(nil, finished())); !strings.Contains(coloured, green+"INFO") {
		t.Errorf("no colour in %q", coloured)
	}
}

func TestAnyBytesAreSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var b []byte
		for range 1 + random.IntN(20) {
			b = utf8.AppendRune(append(b, byte(random.IntN(256))), rune(random.IntN(0x2100)))
		}
		text, want := string(b), string([]rune(string(b)))
		e := &event.Event{Kind: event.RunOutput, Job: text, Note: text, Error: text, Line: text}
		line := AppendJSON(nil, e)
		var got struct{ Job, Summary, Error, Line string }
		if err := json.Unmarshal(line, &got); err != nil || got.Job != want || got.Summary != want || got.Error != want || got.Line != want {
			t.Fatalf("%q became %s: %v", text, line, err)
		}
		line = Text{}.Append(line, e)
		e.Kind = event.RunFailed
		line = Text{}.Append(line, e)
		if !utf8.Valid(line) || strings.ContainsAny(string(line), "\x00\x07\x08\x1b\r\x7f\u009b\u202e") {
			t.Fatalf("%q became %q", text, line)
		}
	}
}

func TestFormattingDoesNotAllocate(t *testing.T) {
	b, e := make([]byte, 0, 4096), finished()
	e.Error = "a \"größe\"\nb"
	if n := testing.AllocsPerRun(100, func() { Text{Colour: true}.Append(AppendJSON(b, e), e) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkFormat(b *testing.B) {
	for name, format := range map[string]func([]byte, *event.Event) []byte{"json": AppendJSON, "text": Text{}.Append} {
		b.Run(name, func(b *testing.B) {
			var line []byte
			for e := finished(); b.Loop(); {
				line = format(line[:0], e)
			}
		})
	}
}
