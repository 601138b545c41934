package simtest

import (
	"flag"
	"reflect"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the fault simulator")
	seeds     = flag.Uint64("seeds", 200, "how many seeds the fault simulator plays")
)

func TestThePromiseHoldsUnderFaults(t *testing.T) {
	var total Tally
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		tally, err := Faults(t.Context(), seed)
		if err != nil {
			t.Fatal(err)
		}
		total.Runs += tally.Runs
		total.Missed += tally.Missed
		total.Skipped += tally.Skipped
		total.Interrupted += tally.Interrupted
		total.Doubtful += tally.Doubtful
		total.Withdrawn += tally.Withdrawn
		total.Requests += tally.Requests
		total.Retries += tally.Retries
		total.Cancelled += tally.Cancelled
	}
	t.Logf("%d seeds: %+v", *seeds, total)
	if *seeds >= 50 && min(total.Runs, total.Missed, total.Skipped, total.Interrupted, total.Doubtful, total.Withdrawn,
		total.Requests, total.Retries, total.Cancelled) == 0 {
		t.Errorf("some kind of outcome never came up: %+v", total)
	}
}

func TestThePromiseHoldsInACluster(t *testing.T) {
	var total ClusterTally
	sums := reflect.ValueOf(&total).Elem()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		tally, err := ClusterFaults(t.Context(), seed)
		if err != nil {
			t.Fatal(err)
		}
		for i := range sums.NumField() {
			sums.Field(i).SetInt(sums.Field(i).Int() + reflect.ValueOf(tally).Field(i).Int())
		}
	}
	t.Logf("%d seeds: %+v", *seeds, total)
	for field, sum := range sums.Fields() {
		if *seeds >= 50 && sum.IsZero() {
			t.Errorf("no story had any %s", field.Name)
		}
	}
}

func TestASeedAlwaysTellsTheSameStory(t *testing.T) {
	first, _ := Faults(t.Context(), 7)
	if again, _ := Faults(t.Context(), 7); again != first {
		t.Errorf("seed 7 gave %+v, then %+v", first, again)
	}
	cluster, _ := ClusterFaults(t.Context(), 8)
	if again, _ := ClusterFaults(t.Context(), 8); again != cluster {
		t.Errorf("seed 8 gave %+v, then %+v", cluster, again)
	}
}
