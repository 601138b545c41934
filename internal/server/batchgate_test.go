package server

import (
	"context"
	"testing"
)

func TestOnlyLargeBatchesWaitForEachOther(t *testing.T) {
	gate := newBatchGate()
	leave, err := gate.enter(t.Context(), minLargeBatch)
	if err != nil {
		t.Fatal(err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := gate.enter(ended, minLargeBatch-1); err != nil {
		t.Errorf("a small batch waited: %v", err)
	}
	if _, err := gate.enter(ended, minLargeBatch); err == nil {
		t.Fatal("two large batches were applied at once")
	}
	leave()
	leave, err = gate.enter(t.Context(), minLargeBatch)
	if err != nil {
		t.Fatal(err)
	}
	leave()
}
