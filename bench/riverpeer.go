package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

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
	return printedRate(cmd)
}

// printedRate runs a peer that prints only its rate.
func printedRate(cmd *exec.Cmd) (float64, error) {
	rate, err := output(cmd)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(rate)), 64)
}
