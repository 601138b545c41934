package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
)

const awkward = `it's "$(echo x)" ${file:/nowhere} $${y}`

func TestWhatArrivesAtRunTimeStaysText(t *testing.T) {
	r := newFixture(t)
	start := r.load(t, `jobs: [{name: a, inputs: [who, unset], env: {A: "${input:who}|${input:unset}"},
  command: 'printf "%s\n" "$A" "$SIDEREAL_INPUT_WHO|${SIDEREAL_INPUT_UNSET-missing}" "$SIDEREAL_WATCH_FILE"'}]`)
	start.Inputs, start.File = map[string]string{"who": awkward}, model.Path("/in/\xff\nb")
	if got := r.run(t, start); !slices.Equal(texts(got.Output), []string{awkward + "|", awkward + "|", "/in/\xff", "b"}) {
		t.Errorf("got %q, %s", texts(got.Output), got.Error)
	}

	start = r.load(t, `{jobs: [], listeners: [{name: l, events: [job.failing], command: 'printf "%s\n" "$A" "$SIDEREAL_EVENT"',
  env: {A: "${event:summary}|${event:attempt}|${event:plugin}|${event:error}"}}]}`)
	start.Event = &event.Event{Time: start.StartedAt, Kind: event.JobFailing, Job: "a", Attempt: 3, Error: awkward + "\nmore"}
	want := []string{"a is failing: " + awkward + "|3||" + awkward, "more", strings.TrimSpace(string(eventlog.AppendJSON(nil, start.Event)))}
	if got := r.run(t, start); !slices.Equal(texts(got.Output), want) {
		t.Errorf("got %q, %s", texts(got.Output), got.Error)
	}
}

func TestState(t *testing.T) {
	t.Setenv("WORKER_TEST_TOKEN", "hunter2")
	r := newFixture(t)
	const to = ` >"$SIDEREAL_STATE_FILE"`
	for _, c := range []struct{ script, state, failure string }{
		{`true`, "", ""},
		{`echo '{ "b": 2, "a": 1 }'` + to, "", ""},
		{`sed s/2/3/ "$SIDEREAL_STATE_FILE" >new; cat new` + to, `{"a":1,"b":3}`, ""},
		{`echo {}` + to, "{}", ""},
		{`echo {}` + to + `; exit 1`, "", "exit status 1"},
		{`echo []` + to, "", "not a JSON object"},
		{`printf '{"a":"%01100000d"}' 0` + to, "", "1 MiB"},
		{`printf '{"url":"x?key=%s"}' $SIDEREAL_DATA_KEY` + to, "", "never stored"},
		{`printf %s '{"n":1e999,"a":["hunter\u0032"]}'` + to, "", "never stored"},
	} {
		start := command(c.script, "key", "${env:WORKER_TEST_TOKEN}")
		start.State = []byte(`{"a":1,"b":2}`)
		got := r.run(t, start)
		if string(got.State) != c.state || (got.Error == "") != (c.failure == "") || !strings.Contains(got.Error, c.failure) || got.Ticket != start.Ticket {
			t.Errorf("%s: the state is %.50s, and the error %q", c.script, got.State, got.Error)
		}
	}
}

func TestALaterAttemptAppendsToTheOutput(t *testing.T) {
	r, start := newFixture(t), command("echo try $SIDEREAL_ATTEMPT")
	r.stored = r.run(t, start).Output
	start.Attempt = 2
	r.stored = r.run(t, start).Output
	start.Recovering = true
	if got := texts(r.run(t, start).Output); !slices.Equal(got, []string{"try 1", "[attempt 2]", "try 2", "[attempt 2, recovering]", "try 2"}) {
		t.Errorf("kept %q", got)
	}
	r.stored, r.storeErr = nil, errors.New("down")
	if got := texts(r.run(t, start).Output); len(got) != 2 || !strings.Contains(got[0], "could not be read") {
		t.Errorf("with the store down, kept %q", got)
	}
	start.Data = command("true").Data
	if got := r.run(t, start).Output; got != nil {
		t.Errorf("a silent attempt replaces the output with %q", got)
	}
}

func TestVetoes(t *testing.T) {
	for _, c := range []struct {
		listener, outcome string
		logged, kept      []string
	}{
		{`command: 'echo {\"a\":1} >$SIDEREAL_STATE_FILE'`, "succeeded  ", []string{"first a run.started {}", "second a veto listener has no state", "third asked"}, nil},
		{`plugin: probe, data: {do: veto}`, "skipped vetoed vetoed by second: not today", []string{"first a"}, nil},
		{`command: "echo no; exit 99"`, "skipped vetoed vetoed by second: ", []string{"first a", "second no"}, nil},
		{`command: "echo oops; exit 1"`, "failed error the veto listener second failed: exit status 1: oops", []string{"first a", "second oops"}, []string{"oops"}},
		{`command: "kill -9 $PPID; sleep 600"`, "failed crash the veto listener second failed: ", []string{"first a"}, nil},
		{`command: sleep 600, timeout: 50ms`, "failed timeout the veto listener second failed: timed out after 50ms", []string{"first a"}, nil},
	} {
		r := newFixture(t)
		start := r.load(t, `
jobs: [{name: a, command: echo ran, timeout: 1ms}]
listeners:
- {name: first, veto: true, command: 'echo $SIDEREAL_JOB $E $(cat $SIDEREAL_STATE_FILE)', env: {E: "${event:event}"}}
- {name: second, veto: true, `+c.listener+`}
- {name: third, veto: true, command: echo asked}`)
		start.Vetoes, start.State = r.cfg.Jobs[1:], []byte(`{"own":1}`)
		got := r.run(t, start)
		if outcome := fmt.Sprint(got.Status, " ", got.Reason, " ", got.Error); !strings.HasPrefix(outcome, c.outcome) ||
			got.State != nil || got.Ticket != start.Ticket || !slices.Equal(texts(got.Output), c.kept) {
			t.Errorf("%s: %+v", c.listener, got)
		}
		if !slices.EqualFunc(r.log.all(), c.logged, func(e event.Event, want string) bool { return strings.HasPrefix(e.Job+" "+e.Line, want) }) {
			t.Errorf("%s: logged %v", c.listener, r.log.all())
		}
	}
}
