package pluginhost_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func TestPythonExample(t *testing.T) {
	t.Parallel()
	if err := exec.Command("/usr/bin/python3", "-c", "import grpc, google.protobuf").Run(); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("python3-grpcio and python3-protobuf are not installed")
		}
		t.Skip("needs Debian's python3-grpcio and python3-protobuf")
	}
	f := newFixture(t, func(o *pluginhost.Options) { o.CancelGrace = time.Hour })
	// A copy has the modes that a drop-in needs, whatever the checkout's are.
	must(t, os.CopyFS(f.dir, os.DirFS("../../examples/python/plugins")))
	must(t, os.Chmod(f.dir+"/sidereal-plugin-count", 0o755))
	p := f.plugin("count")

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
