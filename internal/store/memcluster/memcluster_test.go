package memcluster_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store/clustertest"
	"github.com/sidereal-scheduler/sidereal/internal/store/memcluster"
)

func TestConformance(t *testing.T) {
	clustertest.Run(t, func(*testing.T) clustertest.Subject {
		var ticks atomic.Int64
		store := memcluster.New(func() time.Time { return time.UnixMilli(1_800_000_000_000 + ticks.Add(1)) })
		return clustertest.Subject{Store: store, Submit: func(body []byte) func() { return func() { store.Submit(body) } }}
	})
}
