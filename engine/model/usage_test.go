package model

import "testing"

func TestUsageAddsTimeAndKeepsTheHighestPeak(t *testing.T) {
	var total *Usage
	for _, attempt := range []*Usage{nil, {CPUMillis: 5, PeakMemory: 30}, nil, {CPUMillis: 7, PeakMemory: 20}} {
		total = total.Plus(attempt)
	}
	if want := (Usage{CPUMillis: 12, PeakMemory: 30}); *total != want {
		t.Errorf("got %+v, want %+v", total, want)
	}
}
