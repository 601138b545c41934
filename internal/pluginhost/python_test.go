package pluginhost_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
	"github.com/sidereal-scheduler/sidereal/plugins/python"
)

// pythonFixture returns a host whose plugin folder has the Python SDK, and the named plugin from testdata.
func pythonFixture(t *testing.T, name string) (*fixture, *pluginhost.Plugin) {
	t.Helper()
	if err := exec.Command("/usr/bin/python3", "-c", "import grpc, google.protobuf").Run(); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("python3-grpcio and python3-protobuf are not installed")
		}
		t.Skip("needs Debian's python3-grpcio and python3-protobuf")
	}
	f := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Hour })
	must(t, os.CopyFS(f.dir, python.SDK))
	must(t, os.CopyFS(f.dir, os.DirFS("testdata/python")))
	script, err := os.ReadFile("testdata/python/" + name + ".py")
	must(t, err)
	f.write(name, script, 0o755)
	return f, f.plugin(name)
}

// count.py and plugin_pb2.py are a released example, which uses the protocol without an SDK. Do not update them.
func TestPythonPluginOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	f, p := pythonFixture(t, "count")

	slow := request(data{"pause": 600})
	slow.State = []byte(`{"count":40}`) // begin wants a number that could be a process.
	g := beginRequest(t, p, slow)

	req := request(data{"steps": 2})
	for _, want := range []struct{ out, state string }{{"1\n2\n", `{"count":2}`}, {"3\n4\n", `{"count":4}`}} {
		out, state, err := do(t, p, req)
		if out != want.out || string(state) != want.state || err != nil {
			t.Errorf("got %q, %s, %v; want %+v", out, state, err, want)
		}
		req.State = state
	}
	g.cancel()
	wantError(t, g.wait(t), false, "cancelled at 41")
	f.wantCount("crashed", 0)
}

func pythonRequest(action string) testRun {
	req := request(data{"do": action})
	req.JobType = "probe"
	return req
}

func TestPythonSDK(t *testing.T) {
	t.Parallel()
	f, p := pythonFixture(t, "probe")

	t.Run("types", func(t *testing.T) {
		if got := p.FullNames(); p.Version != "1.2" || !slices.Equal(got, []string{"probe/probe", "probe/typed"}) {
			t.Errorf("version %s has %q", p.Version, got)
		}
		wantText(t, string(p.Schemas["typed"]), `"port": {"type": "integer", "minimum": 1, "default": 80}`, `"required": ["targets"]`, `"enum": ["csv", "json"]`)
		req := request(data{"targets": []data{{"host": "a"}}, "fallback": data{"host": "b", "port": 81}, "ratio": 2})
		req.JobType = "typed"
		req.Partition = "acme"
		req.Inputs = map[string][]byte{"id": []byte("42"), "unset": nil}
		req.InputIsJson = map[string]bool{"id": true}
		out, state, err := do(t, p, req)
		want := "Typed(targets=[Target(host='a', port=80)], fallback=Target(host='b', port=81), format='csv', ratio=2.0) acme {'id': 42}\nWARNING low\n"
		if out != want || state != nil || err != nil {
			t.Errorf("got %q, %s, %v", out, state, err)
		}
	})

	t.Run("calls", func(t *testing.T) {
		var out strings.Builder
		scheduler := new(recorder)
		success, err := p.Run(t.Context(), pythonRequest("calls").Start, pluginhost.RunOptions{
			Scheduler: scheduler, OnOutput: func(_ proto.Output_Stream, chunk []byte) { out.Write(chunk) },
		})
		if err != nil || !success.Skipped || string(success.State) != `{"n":2}` || success.Results["file"] != "a.csv" {
			t.Errorf("got %+v, %v", success, err)
		}
		wantText(t, out.String(), "10000 g/j 1970-01-01 00:00:00+00:00\nno trigger old\n")
		want := []string{`job + {"at":"2027-03-01T09:00:00+00:00","name":"again"}`, `mail run {"id":42} at 1803891600 key k`, "job - old", `checkpoint {"n":1}`}
		if !slices.Equal(scheduler.calls, want) {
			t.Errorf("the calls are %q", scheduler.calls)
		}
	})

	t.Run("failures", func(t *testing.T) {
		for action, want := range map[string]pluginhost.Failure{
			"crash":          {Message: "KeyError: 'id'"},
			"exit":           {Message: "SystemExit: 3"},
			"bad_state":      {Message: "ValueError: cannot save the job's state: Object of type set is not JSON serializable"},
			"command":        {Message: "exit status 3", CommandFailed: true},
			"retry":          {Message: "busy", RetryAfter: 90 * time.Second},
			"unschedule":     {Message: "gone", Permanent: true, Unschedule: proto.Failure_TRIGGER},
			"unschedule_all": {Message: "gone", Permanent: true, Unschedule: proto.Failure_ALL_TRIGGERS},
		} {
			out, _, err := do(t, p, pythonRequest(action))
			if got, ok := errors.AsType[*pluginhost.Failure](err); !ok || *got != want {
				t.Errorf("%s: got %#v, want %+v", action, err, want)
			}
			if strings.Contains(out, "Traceback") != strings.Contains(want.Message, ": ") || action == "command" && out != "out\n" {
				t.Errorf("%s prints %q", action, out)
			}
		}
	})

	t.Run("progress and a checkpoint after a cancellation", func(t *testing.T) {
		wantProgressThenCheckpoint(t, p, pythonRequest("report"))
	})

	t.Run("a cancelled command", func(t *testing.T) {
		g := beginRequest(t, p, pythonRequest("slow_command"))
		g.cancel()
		wantError(t, g.wait(t), false, "the command was stopped")
		awaitGone(t, g.pids...)
		f.wantCount("crashed", 0)
	})

	t.Run("lease", func(t *testing.T) {
		req := pythonRequest("ignore_cancel")
		req.Leased = true
		req.OnOutput = func(proto.Output_Stream, []byte) {}
		f.Lease(300 * time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
		defer cancel()
		_, err := p.Run(ctx, req.Start, req.RunOptions)
		wantExpired(t, err)
	})
}
