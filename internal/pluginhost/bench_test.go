package pluginhost_test

import (
	"context"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func BenchmarkNoOp(b *testing.B) {
	for _, callers := range []int{1, 10, 100} {
		b.Run(strconv.Itoa(callers), func(b *testing.B) { benchmarkPlugin(b, callers, "probe", data{}) })
	}
}

// BenchmarkOutput measures one run's output, in writes of 5 MiB.
func BenchmarkOutput(b *testing.B) {
	const unit = 1 << 20
	p := newFixture(b).plugin("probe")
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	received := 0
	b.SetBytes(unit)
	b.ResetTimer()
	_, err := request(data{"do": "flood"}).send(ctx, p, func(_ proto.Output_Stream, chunk []byte) {
		received += len(chunk)
		if received >= b.N*unit {
			cancel()
		}
	})
	wantError(b, err, false, "context canceled")
}

func BenchmarkCommand(b *testing.B) { benchmarkPlugin(b, 10, "exec", data{"command": "true"}) }

// BenchmarkBareCommand is what BenchmarkCommand is measured against.
func BenchmarkBareCommand(b *testing.B) {
	concurrently(b, 10, func() error { return exec.Command("/bin/sh", "-c", "true").Run() })
}

func benchmarkPlugin(b *testing.B, callers int, name string, d data) {
	f := newFixture(b)
	f.plugin(name)
	req := request(d)
	concurrently(b, callers, func() error {
		p, err := f.Describe(b.Context(), f.dir, name)
		if err != nil {
			return err
		}
		return errorOf(req.send(b.Context(), p, func(proto.Output_Stream, []byte) {}))
	})
}

func concurrently(b *testing.B, count int, do func() error) {
	var begun atomic.Int64
	var callers sync.WaitGroup
	b.ResetTimer()
	for range count {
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
