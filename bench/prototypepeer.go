package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

const prototypeFile = "prototype"

// withPrototype adds a figure that compares the first figure, which must be a rate, with the rate of bench/prototype.
// It passes runs, slots and flags to the prototype.
func (b *bench) withPrototype(figures []figure, runs, slots int, flags ...string) ([]figure, error) {
	if !b.prototype {
		return figures, nil
	}
	best := peer{name: "prototype"}
	for _, batch := range []int{1, slots / 2, slots} {
		rate, err := b.runPrototype(append([]string{
			"-runs", strconv.Itoa(runs), "-slots", strconv.Itoa(slots), "-batch", strconv.Itoa(batch),
		}, flags...))
		if err != nil {
			return figures, fmt.Errorf("measure the prototype: %w", err)
		}
		log.Printf("prototype, in batches of %d: %.0f runs/s", batch, rate)
		best.value = max(best.value, rate)
	}
	return append(figures, figure{measure: "rate, to the prototype", unit: "runs/s", value: figures[0].value, peer: best}), nil
}

func (b *bench) runPrototype(flags []string) (float64, error) {
	location, err := b.newPrototypeStore()
	if err != nil {
		return 0, err
	}
	return printedRate(exec.CommandContext(b.ctx, filepath.Join(b.bin, prototypeFile), append(flags, "-store", location)...))
}

// newPrototypeStore returns the location of an empty store of the current scenario's kind.
func (b *bench) newPrototypeStore() (string, error) {
	switch b.current.store {
	case onPostgres:
		db, err := b.postgres.newDatabase(b.ctx)
		return db.URL(), err
	case onSQLite:
		folder, err := os.MkdirTemp(b.scratch, "")
		return filepath.Join(folder, "prototype.db"), err
	}
	return "", nil
}
