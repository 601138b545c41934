//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
)

const (
	tick    = 100 * time.Millisecond
	header  = "history: {max_runs: 1000000}\njobs:\n"
	tickJob = "  - name: tick\n    plugin: probe\n    every: 100ms\n"
	// ticking is a config with the job "tick". More jobs can be appended.
	ticking = header + tickJob
)

// oneShot returns a job that runs once, as soon as it is loaded.
func oneShot(name string) string { return "  - {name: " + name + ", plugin: probe, at: now}\n" }

func TestTwoHundredReloads(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, ticking)
	e := s.start()
	random := rand.New(rand.NewPCG(3, 4))
	others := []string{"a", "b", "c", "d"}
	for i := range 200 {
		marker := fmt.Sprint("edit-", i)
		jobs := []string{tickJob, oneShot(marker)}
		for _, name := range others {
			if random.IntN(3) > 0 {
				jobs = append(jobs, fmt.Sprintf("  - {name: %s, plugin: probe, every: %d00ms, data: {say: v%d}}\n", name, 1+random.IntN(3), random.IntN(2)))
			}
		}
		random.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
		e.edit(header + strings.Join(jobs, ""))
		e.await(event{Event: "run.started", Job: marker})
	}
	e.awaitNewRuns("tick")
	e.stop()

	e.never(event{Event: "run.failed"})
	e.never(event{Event: "job.changed", Job: "tick"})
	records := s.checkIntervalHistory("tick", tick)
	t.Logf("tick: %d succeeded, of %d records", count(records, "succeeded"), len(records))
	for _, name := range others {
		s.checkHistory(name)
	}
}

// Each case disrupts a running engine, and returns the engine that is running afterwards.
func TestConfigMistakesLoseAndRepeatNoRuns(t *testing.T) {
	t.Parallel()
	badSave := func(content, cause string) func(*engine) *engine {
		return func(e *engine) *engine {
			e.overwrite("jobs.yaml", content)
			e.await(rejected(cause))
			e.awaitNewRuns("tick")
			e.edit(ticking)
			return e
		}
	}
	slowSave := func(firstHalf string, meanwhile event) func(*engine) *engine {
		return func(e *engine) *engine {
			whole := header + oneShot("first") + tickJob
			cut := strings.Index(whole, firstHalf) + len(firstHalf)
			e.write("jobs.yaml", whole[:cut])
			e.await(meanwhile)
			file, err := os.OpenFile(e.path("jobs.yaml"), os.O_WRONLY|os.O_APPEND, 0)
			must(e.t, err)
			defer file.Close()
			_, err = file.WriteString(whole[cut:])
			must(e.t, err)
			e.await(succeeded("first"))
			return e
		}
	}
	for name, mishap := range map[string]func(*engine) *engine{
		"a syntax error":                   badSave(ticking+"  - {name: [\n", "jobs.yaml:"),
		"an empty file":                    badSave("", "empty"),
		"a partial save that is not YAML":  slowSave("{name: first, plu", rejected("jobs.yaml:")),
		"a partial save without the job":   slowSave(oneShot("first"), event{Event: "job.removed", Job: "tick"}),
		"a partial save that ends in 100m": slowSave("every: 100m", event{Event: "trigger.removed", Job: "tick"}),
		"a deleted file": func(e *engine) *engine {
			must(e.t, os.Remove(e.path("jobs.yaml")))
			e.await(rejected("jobs.yaml"))
			e.awaitNewRuns("tick")
			e.edit(ticking)
			return e
		},
		"a reverted edit": func(e *engine) *engine {
			e.edit(strings.Replace(ticking, "100ms", "1h", 1))
			e.edit(ticking)
			return e
		},
		"a name for the trigger": func(e *engine) *engine {
			e.edit(header + "  - {name: tick, plugin: probe, triggers: [{name: named, every: 100ms}]}\n")
			e.await(event{Event: "run.succeeded", Trigger: "named"})
			e.never(event{Event: "trigger.removed"})
			return e
		},
		"a restart on a bad file": func(e *engine) *engine {
			e.stop()
			e.write("jobs.yaml", "jobs: [\n")
			e = e.start()
			e.await(event{Event: "config.rejected", Summary: "last good config"})
			e.awaitNewRuns("tick")
			e.edit(ticking)
			return e
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTestDir(t, ticking)
			e := s.start()
			e.awaitNewRuns("tick")
			e = mishap(e)
			e.awaitNewRuns("tick")
			e.stop()
			e.never(event{Event: "run.failed"})
			s.checkIntervalHistory("tick", tick)
		})
	}
}

// Every second scheduled time of the 100ms schedule is also in the 200ms schedule. The job must not run twice for those times.
func TestRevertRepeatsNothing(t *testing.T) {
	t.Parallel()
	every := func(interval string) string {
		return header + "  - {name: tick, plugin: probe, triggers: [{every: " + interval + ", start: 2020-01-01, misfire: fire-all}]}\n"
	}
	s := newTestDir(t, every("100ms"))
	e := s.start()
	for _, interval := range []string{"200ms", "100ms"} {
		e.awaitNewRuns("tick")
		e.edit(every(interval))
	}
	e.awaitNewRuns("tick")
	e.stop()
	if records := s.checkHistory("tick"); count(records, "skipped removed") < 2 {
		t.Errorf("the re-added trigger did not skip the times that both schedules share: %+v", records)
	}
}

func TestEachKindOfSaveIsSeen(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(s *testDir, jobs string){
		"in place":  func(s *testDir, jobs string) { s.overwrite("jobs.yaml", jobs) },
		"by rename": func(s *testDir, jobs string) { s.write("jobs.yaml", jobs) },
		"ConfigMap": swapConfigMap,
		// A write through a hard link in another folder causes no file system event in the config's folder.
		"with no event": func(s *testDir, jobs string) {
			must(s.t, os.MkdirAll(s.path("elsewhere"), 0o755))
			s.overwrite("elsewhere/jobs.yaml", jobs)
			if err := os.Link(s.path("elsewhere/jobs.yaml"), s.path("jobs.yaml")); !os.IsExist(err) {
				must(s.t, err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTestDir(t, "")
			save(s, ticking)
			e := s.start()
			var latency timings
			for i := range 5 {
				job, began := fmt.Sprint("save-", i), time.Now()
				save(s, ticking+oneShot(job))
				e.await(event{Event: "job.added", Job: job})
				latency = append(latency, time.Since(began))
				e.await(succeeded(job))
			}
			e.awaitNewRuns("tick")
			e.stop()
			s.checkIntervalHistory("tick", tick)
			t.Logf("from a save %s until the config is active: %v", name, latency)
		})
	}
}

// swapConfigMap saves the config as Kubernetes updates a ConfigMap: it replaces the link ..data.
// jobs.yaml is a link through ..data, and never changes.
func swapConfigMap(s *testDir, jobs string) {
	old, _ := os.Readlink(s.path("..data"))
	version := fmt.Sprint("..", time.Now().UnixNano())
	s.write(version+"/jobs.yaml", jobs)
	must(s.t, os.Symlink(version, s.path("..data_tmp")))
	must(s.t, os.Rename(s.path("..data_tmp"), s.path("..data")))
	if old == "" {
		must(s.t, os.Symlink("..data/jobs.yaml", s.path("jobs.yaml")))
	} else {
		must(s.t, os.RemoveAll(s.path(old)))
	}
}
