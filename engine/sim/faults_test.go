package sim

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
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

// Each bug is planted in the real source, through the compiler's overlay.
func TestPlantedBugsAreCaught(t *testing.T) {
	const (
		alone, cluster = "UnderFaults", "InACluster"
		decide         = "return n.opts.Store.Decide("
	)
	for _, bug := range []struct{ name, story, file, right, wrong, verdict string }{
		{
			"a start does not save its position", alone, "core/dispatch.go",
			"following.Before(s.up)\n\ts.save(t)", "following.Before(s.up)", "twice|records of",
		},
		{"missed times are not recorded", alone, "core/gap.go", "\t\ts.saveGap(t.job, t, gap)\n", "", "has 0 records|does not have"},
		{"a pool has a slot too many", alone, "core/pool.go", "p.size - p.used", "1 + p.size - p.used", "runs in . slots"},
		{"state is not saved", alone, "core/finish.go", "s.out.Changes.Data = append(", "_ = append(", "in its state after"},
		{"a follower is forgotten", alone, "core/finish.go", "\ts.follow(record, r.detail.Backfill)\n", "", "runs short"},
		{"a reverted edit repeats a time", alone, "core/run.go", "t.Ran = t.Ran.add(at)", "t.Ran = nil", "while it was away"},
		{
			"no epoch check", cluster, "../internal/store/memory/memory.go",
			"epoch != s.epoch || ", "", "twice|overlaps itself|has a record of|in its state after|does not give it",
		},
		{
			"start before commit", cluster, "term.go", decide,
			`for _, start := range batch.Starts { if start.Session == n.id { n.begin(&start) } }
			batch.Starts = nil
			` + decide,
			"does not give it",
		},
		{
			"state written apart from the outcome", cluster, "term.go", decide,
			`apart := &core.Changes{Ledger: batch.Changes.Ledger, Data: batch.Changes.Data}
			defer n.opts.Store.Decide(ctx, epoch, &Decision{Changes: apart})
			batch.Changes.Data = nil
			` + decide,
			"in its state after",
		},
	} {
		t.Run(bug.name, func(t *testing.T) {
			t.Parallel()
			overlay := plant(t, bug.file, bug.right, bug.wrong)
			out, err := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", bug.story, ".").CombinedOutput()
			if err == nil || !regexp.MustCompile(`seed \d+: .*(`+bug.verdict+`)`).Match(out) {
				t.Errorf("the simulator did not catch it as %q:\n%s", bug.verdict, out)
			}
			t.Logf("%s", regexp.MustCompile(`seed \d+: .*`).Find(out))
		})
	}
}

// plant returns an overlay in which one of the engine's files has wrong in place of right.
func plant(t *testing.T, file, right, wrong string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if err != nil || bytes.Count(source, []byte(right)) != 1 {
		t.Fatalf("%s must have %q once: %v", file, right, err)
	}
	broken, overlay := filepath.Join(t.TempDir(), "broken.go"), filepath.Join(t.TempDir(), "overlay.json")
	listing, _ := json.Marshal(map[string]map[string]string{"Replace": {path: broken}})
	for name, content := range map[string][]byte{broken: bytes.Replace(source, []byte(right), []byte(wrong), 1), overlay: listing} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return overlay
}
