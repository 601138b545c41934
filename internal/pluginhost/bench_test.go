package pluginhost_test

import (
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func BenchmarkNoOp(b *testing.B) { benchmarkPlugin(b, "probe", data{}) }

func BenchmarkCommand(b *testing.B) { benchmarkPlugin(b, "exec", data{"command": "true"}) }

// BenchmarkBareCommand is what BenchmarkCommand is measured against.
func BenchmarkBareCommand(b *testing.B) {
	tenAtOnce(b, func() error { return exec.Command("/bin/sh", "-c", "true").Run() })
}

func benchmarkPlugin(b *testing.B, name string, d data) {
	f := newFixture(b)
	f.plugin(name)
	req := request(d)
	tenAtOnce(b, func() error {
		p, err := f.Describe(b.Context(), f.dir, name)
		if err != nil {
			return err
		}
		return errorOf(req.send(b.Context(), p, func(proto.Output_Stream, []byte) {}))
	})
}

func tenAtOnce(b *testing.B, do func() error) {
	var begun atomic.Int64
	var callers sync.WaitGroup
	b.ResetTimer()
	for range 10 {
		callers.Go(func() {
			for begun.Add(1) <= int64(b.N) {
				if err := do(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	callers.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
}
