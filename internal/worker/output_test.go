package worker

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/eventlog"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func TestOutputIsSavedSoonAndThenLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		to := newReporter()
		r := newRecorder(secret.New(), &collector{}, to, event.Event{})
		saveAfter := func(text string) (time.Duration, []string) {
			start := time.Now()
			r.write(proto.Output_STDOUT, []byte(text))
			saved := <-to.progress
			return time.Since(start), texts(saved.Data)
		}
		if took, lines := saveAfter("one\nworking"); took != time.Second || !slices.Equal(lines, []string{"one", "working"}) {
			t.Errorf("saved %q after %v", lines, took)
		}
		time.Sleep(time.Hour)
		if len(to.progress) != 0 {
			t.Error("saved again with nothing new")
		}
		saveAfter(strings.Repeat("x", 1<<20))
		if took, _ := saveAfter("more"); took < 5*time.Second || took > 15*time.Second {
			t.Errorf("a large output was saved after %v", took)
		}
		r.write(proto.Output_STDOUT, []byte("end"))
		r.finish()
		time.Sleep(time.Hour)
		if len(to.progress) != 0 {
			t.Error("saved after the end")
		}
	})
}

func TestPluginOutput(t *testing.T) {
	t.Setenv("WORKER_TEST_TOKEN", "hunter2")
	synctest.Test(t, func(t *testing.T) {
		secrets, log := secret.New(), &collector{}
		secrets.Learn("", []data.Ref{{Kind: data.RefEnv, Name: "WORKER_TEST_TOKEN"}})
		onOutput := PluginOutput(secrets, log)
		onOutput("a", true, []byte("token hun"))
		onOutput("b", false, []byte("no newline"))
		onOutput("a", true, []byte("ter2\n"))
		time.Sleep(2 * unfinishedLineDelay)
		var got []string
		for _, e := range log.all() {
			got = append(got, strings.Join([]string{string(e.Kind), e.Plugin, string(e.Stream), e.Line}, " "))
		}
		if !slices.Equal(got, []string{"run.output a stderr token ***", "run.output b stdout no newline"}) {
			t.Errorf("%q", got)
		}
	})
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// BenchmarkFlood takes 100 MB from a command to the JSON log.
func BenchmarkFlood(b *testing.B) {
	r := newFixture(b)
	b.SetBytes(100e6)
	for b.Loop() {
		var lines lineCounter
		log := eventlog.New(&lines, eventlog.Options{})
		r.opts.Events = log.Output()
		<-r.start(command("yes $(printf %099d 0) | head -n 1000000")).done
		if err := log.Close(); err != nil || lines != 1e6 {
			b.Fatalf("logged %d lines: %v", lines, err)
		}
	}
}
