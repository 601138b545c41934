package simtest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// bug is code that is inserted into the engine's source.
type bug struct {
	name string
	// test is the one that must catch it.
	test string
	// The code goes before the last occurrence of place in file, which is relative to the engine's folder.
	file, place string
	// In code, PLANTED is true if this bug is enabled.
	code string
	// failure matches the message that the test must fail with.
	failure string
}

func bugs() []bug {
	const alone, cluster, decide = "UnderFaults", "InACluster", "n.opts.OverlapCommit("
	return []bug{
		{"a start does not save its position", alone, "core/cursor/cursor.go", "\tc.recorder.SavePosition()\n", "if PLANTED { return }\n", "twice|records of"},
		{
			"missed times are not recorded", alone, "core/step.go", "s.writeRecord(&model.Run{", "if PLANTED { return }\n",
			"has 0 records|does not have|record was withdrawn|but its interval gives",
		},
		{"a pool has a slot too many", alone, "core/pool.go", "t.all = slices.DeleteFunc", "if PLANTED { for _, p := range t.all { p.size++ } }\n", "runs in . slots"},
		{"a lock has two holders", alone, "core/limit.go", "return l.def.Max - len(l.holders)", "if PLANTED { return l.def.Max + 1 - len(l.holders) }\n", "holders of the limit"},
		{"a restart forgets recent starts", alone, "core/limit.go", "for _, stored := range step.Ledger.RecentStarts", "if PLANTED { return t }\n", "exceeds the rate"},
		{"a run that holds a lock has no lease", cluster, "core/limit.go", "return slices.ContainsFunc(r.limits, func(l *limit) bool { return l.def.Max", "if PLANTED { return false }\n", "while .* holds the limit"},
		{"a partition is read without its state", alone, "core/pagein.go", "for _, record := range stored.Retries", "if PLANTED { p.editExtra().userState = nil }\n", "in its state after"},
		{"the pager skips an evicted trigger", alone, "core/pager.go", "if row.At.IsZero() {", "if PLANTED && p.kind == model.TriggerRows { return }\n", "has 0 records|has been due since|starves"},
		{"a join uses a success again", alone, "core/joincheck.go", "row.JoinSuccess = model.JoinSuccess{}", "if PLANTED { row.Used = false }\n", "fired twice|without a success"},
		{"state is not saved", alone, "core/step.go", "s.batch.Changes.UserStates = ", "if PLANTED { return }\n", "in its state after"},
		{"a follower is forgotten", alone, "core/listeners.go", "for _, def := range l.Config.Followers", "if PLANTED { return }\n", "runs short"},
		{"a reverted edit repeats a time", alone, "core/cursor/cursor.go", "c.LastRun = c.Next", "if PLANTED { c.EditExtra().Ran = nil }\n", "while it was away"},
		{
			// The check of the previous commit refuses a former leader too, so both are removed.
			"no fencing", cluster, "../internal/store/memcluster/memcluster.go", "if !s.followsLatestCommit(d) {",
			`if PLANTED { epoch, _ = s.Lead(ctx); d.Server = "" }` + "\n",
			"twice|overlaps itself|has a record of|in its state after|does not give it|no record|where nothing went wrong|partitions add up to",
		},
		{
			"start before commit", cluster, "cluster/termstore.go", decide, `if PLANTED {
				for _, start := range batch.Starts { if start.Session == n.id { n.startRun(&start) } }
				batch.Starts = nil
			}
			`, "does not give it",
		},
		{
			"all waiting results go in one message", cluster, "cluster/unsent.go", "batch.results = u.takeResults", "if PLANTED { limit = 1 << 30 }\n",
			"while the store was slow|where nothing went wrong",
		},
		{
			"an offer expires a second after it is written", cluster, "cluster/termstore.go", decide, "if PLANTED { decision.OfferFor = 1e9 }\n",
			"while the store was slow",
		},
		{
			"a step that was decided ahead stays in the state", cluster, "leader/leader.go", "l.rollBack(snapshot) // The step",
			"if PLANTED { l.ahead = nil; return batch, nil }\n", "in its state after|no record|no outcome|has 2 records|twice",
		},
		{
			"a prefetched row is out of date", cluster, "cluster/prefetch.go", "next.noteWrites(changes)", "if PLANTED { return }\n",
			"after its removal|twice|no record|has 2 records|add up to",
		},
		{"a broken plugin takes runs", cluster, "cluster/roster.go", "len(p.Health.BrokenPlugins) == 0", "PLANTED || ", "is broken"},
		{
			"a failover goes unnoticed", cluster, "cluster/failover.go", "before := f.position", `if PLANTED {
				view.Position.Server, view.Position.Timeline, view.Position.CommitServer = "", "", ""
				f.position = view.Position
				return
			}
			`, "twice|no record|no outcome|has a record of|did not run again",
		},
		{
			"lost commits are not treated as a restore", cluster, "core/failover.go", "rc.LostThrough > 0 {", "!PLANTED && ",
			"twice|no record|has a record of",
		},
		{
			"state written apart from the outcome", cluster, "cluster/termstore.go", decide, `if PLANTED {
				outcome := batch.Changes
				outcome.UserStates = nil
				decision.Changes = s.Encode(&outcome)
				if err := s.Decide(ctx, epoch, decision); err != nil { return err }
				decision = &store.Decision{Changes: s.Encode(&model.Changes{Ledger: outcome.Ledger, UserStates: batch.Changes.UserStates})}
			}
			`, "in its state after|has 2 records",
		},
	}
}

// The bugs are planted in the real source, through the compiler's overlay. One
// build has them all, and the environment says which is on.
func TestPlantedBugsAreCaught(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "planted")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", plant(t), "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, bug := range bugs() {
		t.Run(bug.name, func(t *testing.T) {
			cmd := exec.Command(binary, "-test.run", bug.test, "-seeds", "400")
			cmd.Env = append(os.Environ(), "PLANTED="+bug.name)
			out, err := cmd.CombinedOutput()
			message := regexp.MustCompile(`seed \d+: .*(` + bug.failure + `).*`).Find(out)
			if err == nil || message == nil {
				t.Fatalf("the simulator did not catch it as %q:\n%s", bug.failure, out)
			}
			t.Logf("%s", message)
		})
	}
}

// plant returns the path of an overlay that has the bugs.
func plant(t *testing.T) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	sources := map[string]string{}
	for _, bug := range bugs() {
		path, err := filepath.Abs(filepath.Join("../../engine", bug.file))
		must(err)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			must(err)
			sources[path] = string(source)
		}
		if strings.Count(sources[path], bug.place) == 0 {
			t.Fatalf("%s does not have %q", bug.file, bug.place)
		}
		at, code := strings.LastIndex(sources[path], bug.place), strings.ReplaceAll(bug.code, "PLANTED", fmt.Sprintf("(planted == %q)", bug.name))
		sources[path] = sources[path][:at] + code + sources[path][at:]
		dir := filepath.Dir(path)
		sources[filepath.Join(dir, "planted.go")] = "package " + filepath.Base(dir) + `; import "os"; var planted = os.Getenv("PLANTED")`
	}
	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(os.WriteFile(replace[path], []byte(source), 0o600))
	}
	listing, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(err)
	overlay := filepath.Join(dir, "overlay.json")
	must(os.WriteFile(overlay, listing, 0o600))
	return overlay
}
