package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// quartzResult is the line that QuartzBench prints for a scenario.
type quartzResult struct {
	Rate     float64 `json:"runs_per_s"`
	P99      float64 `json:"p99_ms"`
	Ready    float64 `json:"ready_ms"`
	Memory   float64 `json:"rss_mib"`
	Next     float64 `json:"mean_ns"`
	Checksum int64   `json:"checksum"`
}

// measureQuartz runs a scenario of QuartzBench, at most once in each repeat. The name is empty if there is no result.
func (b *bench) measureQuartz(scenario string) (name string, result quartzResult) {
	if !b.quartz {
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

// prepareQuartz compiles the programs in bench/quartz. It turns the comparison off if Java or a library is missing.
func (b *bench) prepareQuartz() error {
	classPath := []string{filepath.Join(b.scratch, "quartz")}
	_, missing := exec.LookPath("javac")
	for _, name := range []string{"quartz2", "slf4j-api", "slf4j-nop", "HikariCP", "c3p0", "postgresql"} {
		jar := filepath.Join("/usr/share/java", name+".jar")
		_, err := os.Stat(jar)
		missing = cmp.Or(missing, err)
		classPath = append(classPath, jar)
	}
	if missing != nil {
		log.Printf("Quartz: skipped: %v; docs/performance.md lists the packages that it needs", missing)
		b.quartz = false
		return nil
	}
	b.quartzClassPath = strings.Join(classPath, ":")
	sources := filepath.Join(b.root, "bench", "quartz")
	_, err := output(exec.CommandContext(b.ctx, "javac",
		"-cp", b.quartzClassPath, "-d", classPath[0], "-sourcepath", sources, filepath.Join(sources, "QuartzBench.java")))
	return err
}

func (b *bench) runQuartz(scenario string, result *quartzResult) error {
	url := ""
	if strings.Contains(scenario, ":pg") {
		db, err := b.postgres.newDatabase(b.ctx)
		if err != nil {
			return err
		}
		url = fmt.Sprintf("jdbc:postgresql://%s/%s?user=%s&password=%s", db.Address, db.Name, db.User, db.Password)
	}
	launched := fmt.Sprint("-DlaunchedMs=", time.Now().UnixMilli())
	line, err := output(exec.CommandContext(b.ctx, "java", launched, "-cp", b.quartzClassPath, "QuartzBench", scenario, url))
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
