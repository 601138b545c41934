package main

import (
	"errors"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

func TestRepairKeepsItsCorrectionForTheRetry(t *testing.T) {
	first := sdktest.Run(t.Context(), new(Repair), sdktest.Given{Data: `{"denominator": 0}`})
	if failure, ok := errors.AsType[*sdk.Failure](first.Err); !ok || failure.RetryAfter == 0 {
		t.Fatalf("the first attempt does not ask for a retry: %v", first.Err)
	}
	second := sdktest.Run(t.Context(), new(Repair), sdktest.Given{Data: `{"denominator": 0}`, State: first.State})
	if second.Err != nil || second.Stdout != "1200 / 1 = 1200\n" {
		t.Errorf("the retry gives %+v", second)
	}
}

func TestGiveUpStopsItsTriggers(t *testing.T) {
	got := sdktest.Run(t.Context(), new(GiveUp), sdktest.Given{Data: `{"denominator": 0}`})
	if failure, ok := errors.AsType[*sdk.Failure](got.Err); !ok || !failure.UnscheduleAll {
		t.Errorf("got %v", got.Err)
	}
}
