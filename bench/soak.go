package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	minSoak = 20 * time.Second
	// maxGrowth is the factor by which a gauge may grow.
	maxGrowth = 1.1
)

// gauge is a quantity that must not grow over time.
type gauge struct {
	name, unit string
	read       func() (float64, error)
	samples    []float64
}

// soak runs 100 jobs that print a line ten times a second, while the config and the plugin keep changing.
func soak(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	// History reaches this size within the warm-up, so the store must not grow after that.
	// A run adds about 450 bytes, and there are ten a second for each job.
	warmUpBytes := 450 * 10 * float64(b.scaled(100)) * s.warmUp().Seconds()
	s.settings += fmt.Sprintf("history: {max_size: %.0fB}\n", max(min(warmUpBytes/4, 32*mebibyte), 1e6))
	p := steady(b.scaled(100), 100*time.Millisecond, b.soak)
	p.work = "plugin: noop, data: {say: a line of output from the soak}"
	due, err := s.startPlan(p)
	if err != nil {
		return nil, err
	}
	e := s.engines[0]
	gauges := []*gauge{
		{name: "memory", unit: "MiB", read: func() (float64, error) { return s.sum(memory) }},
		{name: "goroutines", unit: "goroutines", read: func() (float64, error) { return e.metric("go_goroutines") }},
		{name: "open files", unit: "files", read: func() (float64, error) { return s.sum(openFiles) }},
		{name: "store", unit: "MiB", read: func() (float64, error) { return e.fileSize("sidereal.db") }},
		{name: "WAL", unit: "MiB", read: func() (float64, error) { return e.fileSize("sidereal.db-wal") }},
	}
	swaps, err := s.editAndSample(p, due, gauges)
	if err != nil {
		return nil, err
	}
	observed, err := s.finish(p.slots(due))
	if err != nil {
		return nil, err
	}
	if n := len(observed.byProcess()); n != swaps+1 {
		err = fmt.Errorf("%d plugin processes served the runs, with %d swaps", n, swaps)
	}
	late := observed.lateness(due)
	figures := []figure{
		{measure: "p99", unit: "ms", value: percentile(late, 99)},
		{measure: "latest start", unit: "ms", value: slices.Max(late)},
	}
	for _, g := range gauges {
		f, gaugeErr := g.evaluate()
		figures = append(figures, f)
		err = errors.Join(err, gaugeErr)
	}
	return figures, err
}

func (s *testbed) warmUp() time.Duration { return min(5*time.Minute, s.soak/2) }

// editAndSample edits the jobs file and reads the gauges every second, and replaces the plugin every minute.
func (s *testbed) editAndSample(p plan, due time.Time, gauges []*gauge) (swaps int, _ error) {
	warmUp := s.warmUp()
	swapEvery := min(time.Minute, s.soak/4)
	for second := 1; time.Since(due) < s.soak-time.Second; second++ {
		if err := s.sleep(time.Until(due.Add(time.Duration(second) * time.Second))); err != nil {
			return 0, err
		}
		var readings []string
		for _, g := range gauges {
			value, err := g.read()
			if err != nil {
				return 0, err
			}
			if time.Since(due) > warmUp {
				g.samples = append(g.samples, value)
			}
			readings = append(readings, g.name+" "+rounded(value))
		}
		p.others = fmt.Sprintf("  - {name: edited, plugin: noop, every: %dh}\n", second)
		if err := s.reload(p.yaml(due)); err != nil {
			return 0, err
		}
		// The engine needs time to notice the last replacement.
		next := time.Duration(swaps+1) * swapEvery
		if time.Since(due) >= next && next+swapEvery/2 < s.soak {
			swaps++
			log.Printf("after %s: %s", next, strings.Join(readings, ", "))
			if err := s.installPlugin(swaps); err != nil {
				return 0, err
			}
		}
	}
	return swaps, nil
}

// evaluate compares the medians of the first and last thirds of the samples.
func (g *gauge) evaluate() (figure, error) {
	f := figure{measure: g.name, unit: g.unit, target: timesPeer(atMost, maxGrowth)}
	third := len(g.samples) / 3
	if third == 0 {
		return f, fmt.Errorf("%s: too few samples", g.name)
	}
	f.value = percentile(g.samples[len(g.samples)-third:], 50)
	f.peer = peer{"after warming up", percentile(g.samples[:third], 50)}
	if f.value > maxGrowth*f.peer.value {
		return f, fmt.Errorf("%s grew from %s to %s", g.name, rounded(f.peer.value), rounded(f.value))
	}
	return f, nil
}

func (e *engine) metric(name string) (float64, error) {
	reply, err := e.api.HTTP.Get(e.api.URL + "/metrics")
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	for lines := bufio.NewScanner(reply.Body); reply.StatusCode == http.StatusOK && lines.Scan(); {
		if value, ok := strings.CutPrefix(lines.Text(), name+" "); ok {
			return strconv.ParseFloat(value, 64)
		}
	}
	return 0, fmt.Errorf("/metrics (%s) has no %s", reply.Status, name)
}

// fileSize returns the size in MiB of a file in the state folder.
func (e *engine) fileSize(name string) (float64, error) {
	info, err := os.Stat(filepath.Join(e.state, name))
	if err != nil {
		return 0, err
	}
	return float64(info.Size()) / mebibyte, nil
}
