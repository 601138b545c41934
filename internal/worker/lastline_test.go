package worker

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func TestErrorQuotesTheLastLine(t *testing.T) {
	t.Setenv("WORKER_TEST_TOKEN", "hunter2hunter2")
	r := newFixture(t)
	zeros := func(n int) string { return strings.Repeat("0", n) }
	for _, c := range []struct{ name, script, want string }{
		{"no output", `true`, ""},
		{"stderr first", `echo one >&2; echo two >&2; echo three`, ": two"},
		{"stdout", `echo one; echo two; echo >&2`, ": two"},
		{"no newline", `printf 'one\ntwo'`, ": two"},
		{"blank lines", `echo why; yes ' ' | head -n 100 || true`, ": why"},
		{"no words", `printf 'why\n   ^^^\n\033[0m\n}\n'`, ": why"},
		{"CRLF", `printf 'why\r\n\r\n'`, ": why"},
		{"progress", `printf '10%%\r20%%\r\033[Kwhy\r   \r'`, ": why"},
		{"long progress", `printf '%0100000d\rwhy\n' 0`, ": why"},
		{"colours", `printf '\033]0;title\007\033[1;31mERROR\033(B\033[m:\t\twhy\007\n'`, ": ERROR: why"},
		{"Latin-1", `printf 'ung\374ltig\n'`, ": ung\uFFFDltig"},
		{"binary", `printf '\037\213\010\000abc\nxy\n\377\376abcdefghijklmnop\n'`, ""},
		{"text after binary", `printf '\037\213\010\000abc\nthe disk is full\n'`, ": the disk is full"},
		{"huge line", `printf 'why%0200000dend\n' 0`, ": why" + zeros(197) + "…"},
		{"cut between characters", `printf '%0199déé\n' 0`, ": " + zeros(199) + "é…"},
		{"secret", `echo "bad key $SIDEREAL_DATA_KEY"`, ": bad key ***"},
		{"secret at the cut", `printf '%0195d%s%0100d\n' 0 "$SIDEREAL_DATA_KEY" 0`, ": " + zeros(195) + "***00…"},
		{"coloured secret at the cut", `printf '%0195dhun\033[1mter2hunter2%0100d\n' 0 0`, ": " + zeros(195) + "***00…"},
	} {
		got := r.run(t, command(c.script+"; exit 3", "key", "${env:WORKER_TEST_TOKEN}"))
		if want := "exit status 3" + c.want; got.Error != want {
			t.Errorf("%s: got %q, want %q", c.name, got.Error, want)
		}
	}
}

func TestOtherEndingsQuoteTheLastLine(t *testing.T) {
	r := newFixture(t)
	if got := r.run(t, command("echo why; kill -KILL $$")); got.Error != "killed by signal SIGKILL: why" {
		t.Errorf("after a signal, got %q", got.Error)
	}

	start := command("exit 1")
	start.Attempt = 2
	r.stored = new(output.Kept).Encode(output.Line{Stream: event.Stderr, Text: "from the first attempt"})
	if got := r.run(t, start); got.Error != "exit status 1" {
		t.Errorf("after a silent second attempt, got %q", got.Error)
	}

	start = r.load(t, `{jobs: [{name: a, command: x}], listeners: [{name: l, veto: true, command: "echo on battery; exit 99"}]}`)
	start.Vetoes = r.cfg.Jobs[1:]
	if got := r.run(t, start); got.Error != "vetoed by l: exit status 99: on battery" {
		t.Errorf("after a veto, got %q", got.Error)
	}
}

func TestTimeoutQuotesTheLastLine(t *testing.T) {
	r := newFixture(t)
	start := command("echo waiting for the lock; sleep 600")
	// On a busy machine, a short timeout may pass before the command has printed.
	for start.Job.Timeout = 200 * time.Millisecond; ; start.Job.Timeout *= 2 {
		if got := r.run(t, start); got.Output != nil {
			if !strings.HasPrefix(got.Error, "timed out after ") || !strings.HasSuffix(got.Error, "; last output: waiting for the lock") {
				t.Errorf("got %q", got.Error)
			}
			return
		}
	}
}

func TestUnkillableProcessesStayNamedInAFloodOfOutput(t *testing.T) {
	rec := newRecorder(secret.New(), new(collector), nil, event.Event{})
	flood := []byte(strings.Repeat(strings.Repeat("x", 999)+"\n", 300))
	rec.write(proto.Output_STDOUT, flood)
	rec.write(proto.Output_LOG, []byte(output.UnkillablePrefix+"sudo (pid 7)\n"))
	rec.pin(output.UnkillablePrefix + "sudo (pid 7)")
	rec.write(proto.Output_STDOUT, flood)
	if got := output.Unkillable(rec.snapshot()); got != "sudo (pid 7)" {
		t.Errorf("got %q", got)
	}
}
