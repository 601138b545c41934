package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// quartzResult is the line that the script prints for a scenario.
type quartzResult struct {
	Rate     float64 `json:"runs_per_s"`
	P99      float64 `json:"p99_ms"`
	Ready    float64 `json:"ready_ms"`
	Memory   float64 `json:"rss_mib"`
	Next     float64 `json:"mean_ns"`
	Checksum int64   `json:"checksum"`
}

// measureQuartz runs a scenario of the Quartz script, at most once in each repeat. The name is empty if there is no result.
func (b *bench) measureQuartz(scenario string) (name string, result quartzResult) {
	if b.quartz == "" {
		return "", result
	}
	result, known := b.quartzCache[scenario]
	if !known {
		if err := b.runQuartz(scenario, &result); err != nil {
			b.fail(fmt.Errorf("measure Quartz, %s: %w", scenario, err))
			return "", result
		}
		b.quartzCache[scenario] = result
	}
	return "Quartz", result
}

func (b *bench) runQuartz(scenario string, result *quartzResult) error {
	cmd := exec.CommandContext(b.ctx, b.quartz, scenario)
	cmd.Env = append(os.Environ(), "REPEAT=1")
	if strings.Contains(scenario, ":pg") {
		db, err := b.postgres.newDatabase(b.ctx)
		if err != nil {
			return err
		}
		cmd.Env = append(cmd.Env, fmt.Sprintf("PG_URL=jdbc:postgresql://%s/%s?user=%s&password=%s", db.Address, db.Name, db.User, db.Password))
		// The script's default time for loading is too short when there are few jobs.
		cmd.Env = append(cmd.Env, "JAVA_OPTS=-DleadMs=6000 "+os.Getenv("JAVA_OPTS"))
	}
	line, err := output(cmd)
	if err != nil {
		return err
	}
	log.Printf("Quartz: %s", line)
	return json.Unmarshal(line, result)
}

// bestOfQuartz tries Quartz with its default batch and with a batch of 10.
func (b *bench) bestOfQuartz(name, scenario string, jobs int, best func([]float64) float64, field func(quartzResult) float64) peer {
	var values []float64
	for _, batch := range []int{1, 10} {
		peerName, result := b.measureQuartz(fmt.Sprintf("%s:%d:%d", scenario, batch, jobs))
		if peerName == "" {
			return peer{}
		}
		values = append(values, field(result))
	}
	return peer{name, best(values)}
}

func (b *bench) quartzRate(name, scenario string, jobs int) peer {
	return b.bestOfQuartz(name, scenario, jobs, slices.Max, func(r quartzResult) float64 { return r.Rate })
}

// riverRate tries River with frequent polls and with rare ones.
func (b *bench) riverRate(jobs, workers int) (best peer) {
	if !b.river {
		return best
	}
	for _, poll := range []string{"1ms", "1s"} {
		rate, err := b.runRiver("-jobs", strconv.Itoa(jobs), "-workers", strconv.Itoa(workers), "-poll", poll)
		if err != nil {
			b.fail(fmt.Errorf("measure River: %w", err))
			return peer{}
		}
		log.Printf("River, polling every %s: %.0f runs/s", poll, rate)
		best = peer{"River", max(best.value, rate)}
	}
	return best
}

func (b *bench) runRiver(args ...string) (float64, error) {
	program, err := b.build("bench/river", "river")
	if err != nil {
		return 0, err
	}
	db, err := b.postgres.newDatabase(b.ctx)
	if err != nil {
		return 0, err
	}
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Env = append(os.Environ(), "DATABASE_URL="+db.URL())
	rate, err := output(cmd)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(rate)), 64)
}
