package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func aliasBomb(merge bool) string {
	text := "x-0: &a0 {k: v}\n"
	for i := 1; i <= 20; i++ {
		aliases := "[" + strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9) + "]"
		if merge {
			aliases = "{<<: " + aliases + "}"
		}
		text += fmt.Sprintf("x-%d: &a%[1]d %s\n", i, aliases)
	}
	return text + "jobs: []\n"
}

// filesOverLimits makes files of about size bytes, each with the limit that it exceeds.
func filesOverLimits(size int) map[string][2]string {
	const nodes, depth = "limit of 5 million nodes", "more than 64 levels"
	return map[string][2]string{
		"alias bomb":   {aliasBomb(false), nodes},
		"merge bomb":   {aliasBomb(true), nodes},
		"long list":    {"x-a: [" + strings.Repeat("1,", size/2) + "]", nodes},
		"long block":   {"x-a:\n" + strings.Repeat("-\n", size/2), nodes},
		"deep flow":    {"x-a: " + strings.Repeat("[", size), depth},
		"deep block":   {strings.Repeat("- ", size/2), depth},
		"deep at last": {"x-a: [" + strings.Repeat("1,", 4_000_000) + strings.Repeat("[", 64), depth},
	}
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestLimitsAreNamedInBoundedMemory(t *testing.T) {
	for name, c := range filesOverLimits(11 << 20) {
		before := allocated()
		_, err := parseText(c[0])
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.Contains(problems[0].Cause, c[1]) {
			t.Errorf("%s: got %.300v", name, err)
		}
		if used := allocated() - before; used > 64<<20 {
			t.Errorf("%s: allocated %d MiB", name, used>>20)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	dir := t.TempDir()
	a, b := filepath.Join(dir, "a.yaml"), filepath.Join(dir, "b.yaml")
	write(t, a, "jobs: []\n")
	write(t, b, "")
	for path, size := range map[string]int64{b: maxConfigSize + 1, dir: maxConfigSize - 1} {
		must(t, os.Truncate(b, size))
		want := b + ": the config exceeds the limit of 64 MiB; move bulk data into files that the jobs read"
		if _, _, err := Load(path); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestDataLimit(t *testing.T) {
	head := "x-half: &half " + strings.Repeat("x", maxDataSize/2-100) + "\njobs:\n- name: a\n  plugin: any\n  data: {a: *half, b: *half}\n"
	_, err := parseText(head)
	must(t, err)
	_, err = parseText(head + "  triggers: [{every: 1h, data: {c: *half}}]")
	if want := "jobs.yaml:6:32: this data exceeds the limit of 1 MiB for a job; put it in a file, and give the job its path"; fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

func TestProblemsAreBounded(t *testing.T) {
	_, err := parseText("jobs:\n" + strings.Repeat("- {colour: a}\n", 5000))
	problems, _ := errors.AsType[Problems](err)
	if len(problems) != 1001 || problems[1000].Cause != "checking stopped after 1000 problems" {
		t.Errorf("got %d problems", len(problems))
	}
}

func BenchmarkRefuse(b *testing.B) {
	for name, c := range filesOverLimits(maxConfigSize - 100) {
		path := filepath.Join(b.TempDir(), "jobs.yaml")
		write(b, path, c[0])
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := Load(path); err == nil {
					b.Fatal("loaded")
				}
			}
		})
	}
}

func manyJobs(n int) string {
	var text strings.Builder
	text.WriteString("jobs:\n")
	for i := range n {
		fmt.Fprintf(&text, "  - name: job-%d\n    command: ./report --customer %[1]d\n    cron: \"%d %d * * *\"\n", i, i%60, i%24)
	}
	return text.String()
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkLoad100000Jobs(b *testing.B) {
	const jobs = 100_000
	path := filepath.Join(b.TempDir(), "jobs.yaml")
	write(b, path, manyJobs(jobs))
	before := liveHeap()
	var cfg *Config
	for b.Loop() {
		var err error
		cfg, _, err = Load(path)
		must(b, err)
	}
	b.ReportMetric((liveHeap()-before)/jobs, "B-kept/job")
	runtime.KeepAlive(cfg)
}
