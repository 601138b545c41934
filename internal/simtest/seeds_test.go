package simtest

import (
	"flag"
	"reflect"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to run")
	seeds     = flag.Uint64("seeds", 100, "how many seeds to run")
	maxFailed = flag.Int("max-failed", 1, "how many seeds may fail before the test stops")
)

func TestThePromiseHoldsUnderFaults(t *testing.T) { runSeeds(t, runSingle) }

func TestThePromiseHoldsInACluster(t *testing.T) { runSeeds(t, runCluster) }

// runSeeds also checks that everything that the scenarios count has happened. Counts must be a struct of integers.
func runSeeds[Counts any](t *testing.T, run func(seed uint64) (Counts, error)) {
	var total Counts
	sums := reflect.ValueOf(&total).Elem()
	failed := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		counts, err := run(seed)
		if err != nil {
			t.Error(err)
			failed++
		}
		if failed >= *maxFailed {
			return
		}
		for i := range sums.NumField() {
			sums.Field(i).SetInt(sums.Field(i).Int() + reflect.ValueOf(counts).Field(i).Int())
		}
	}
	t.Logf("%d seeds: %+v", *seeds, total)
	for field, sum := range sums.Fields() {
		if *seeds >= 50 && sum.IsZero() {
			t.Errorf("no scenario had any %s", field.Name)
		}
	}
}

func TestASeedIsRepeatable(t *testing.T) {
	for seed := range uint64(6) {
		first, _ := runSingle(seed)
		if again, _ := runSingle(seed); again != first {
			t.Errorf("seed %d gave %+v, then %+v", seed, first, again)
		}
		firstCluster, _ := runCluster(seed)
		if again, _ := runCluster(seed); again != firstCluster {
			t.Errorf("seed %d gave %+v, then %+v", seed, firstCluster, again)
		}
	}
}
