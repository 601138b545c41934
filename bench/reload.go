package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxMemoryOfManyJobs is the target for 100,000 jobs, in MiB.
const maxMemoryOfManyJobs = 250

// editedJob returns the YAML of one version of the job that is edited.
func editedJob(version int) string {
	return fmt.Sprintf("  - {name: edited, plugin: noop, every: %dh}\n", version)
}

// editBySaving changes one job, and waits for the engine to notice.
func editBySaving(b *bench) ([]figure, error) {
	daily := dailyJobs(b.scaled(100_000))
	return b.edit(configEdit{before: daily + editedJob(1), after: daily + editedJob(2), goal: limit(1000)})
}

// editByInserting also adds a line above the other jobs, which changes all their positions.
func editByInserting(b *bench) ([]figure, error) {
	daily := dailyJobs(b.scaled(100_000))
	return b.edit(configEdit{before: editedJob(1) + daily, after: editedJob(2) + "  # A new line.\n" + daily, goal: limit(1000)})
}

// editInFolder changes one job in one of 100 files.
func editInFolder(b *bench) ([]figure, error) {
	const fileCount = 100
	n := b.scaled(100_000)
	var files []string
	for jobs := range slices.Chunk(slices.Collect(strings.Lines(dailyJobs(n))), max(1, n/fileCount)) {
		files = append(files, strings.Join(jobs, ""))
	}
	return b.edit(configEdit{before: files[0] + editedJob(1), after: files[0] + editedJob(2), otherFiles: files[1:], goal: limit(250)})
}

// editAndReload also asks for a reload, which reads the file again if the watcher came first.
func editAndReload(b *bench) ([]figure, error) {
	daily := dailyJobs(b.scaled(100_000))
	return b.edit(configEdit{before: daily + editedJob(1), after: daily + editedJob(2), requestsReload: true, goal: limit(1000)})
}

// configEdit describes a change to the jobs file.
type configEdit struct {
	// before and after are the YAML of the file's jobs.
	before, after string
	// otherFiles has the jobs of each other file in the config's folder. Without any, the config is one file.
	otherFiles     []string
	requestsReload bool
	// goal is the target for the time until the edit is active, in milliseconds.
	goal target
}

// apply saves the jobs file, and returns once the edit is active.
func (e configEdit) apply(s *testbed, jobs string) error {
	if e.requestsReload {
		return s.reload(jobs)
	}
	if err := s.write(jobs); err != nil {
		return err
	}
	return s.engines[0].awaitEvent("job.changed")
}

// edit changes one job among many, while ten others run every 100 ms.
func (b *bench) edit(e configEdit) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.loadsFolder = len(e.otherFiles) > 0
	for i, jobs := range e.otherFiles {
		if err := s.replace(fmt.Sprintf("more%02d.yaml", i), []byte("jobs:\n"+jobs), 0o600); err != nil {
			return nil, err
		}
	}
	// The ten jobs must run for longer than a full load can take.
	elsewhere := strings.Count(strings.Join(e.otherFiles, ""), "\n")
	length := plan{others: e.before, jobsElsewhere: elsewhere}.estimateLoadTime() + 3*time.Second
	p := steady(10, 100*time.Millisecond, length)
	p.others = e.before
	p.jobsElsewhere = elsewhere
	due, err := s.startPlan(p)
	if err != nil {
		return nil, err
	}
	p.others = e.after
	jobs := p.yaml(due)
	if err := s.sleep(time.Second); err != nil {
		return nil, err
	}
	s.profile("edit")
	began := time.Now()
	if err := e.apply(s, jobs); err != nil {
		return nil, err
	}
	took := time.Since(began)
	s.endProfile()
	if time.Since(due) > length {
		return nil, fmt.Errorf("the reload took %s, which is longer than the probe jobs ran", took)
	}
	observed, err := s.finish(p.slots(due))
	if err != nil {
		return nil, err
	}
	return []figure{
		{measure: "reload", unit: "ms", value: milliseconds(took), target: e.goal},
		{measure: "latest start", unit: "ms", value: slices.Max(observed.lateness(began)), target: limit(100)},
	}, nil
}

// memoryAfterReloads measures the memory of many jobs after the first load, and after 20 edits. Each edit also adds a
// line above the other jobs.
func memoryAfterReloads(b *bench) ([]figure, error) {
	const (
		reloads = 20
		idle    = 5 * time.Second
	)
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	daily := dailyJobs(b.scaled(100_000))
	first, err := s.load(editedJob(1) + daily)
	if err != nil {
		return nil, err
	}
	for i := 1; i <= reloads; i++ {
		if err := s.reload(editedJob(1+i) + strings.Repeat("  # A new line.\n", i) + daily); err != nil {
			return nil, err
		}
	}
	atOnce, err := s.sum(memory)
	if err != nil {
		return nil, err
	}
	if err := s.sleep(idle); err != nil {
		return nil, err
	}
	later, err := s.sum(memory)
	return []figure{
		{measure: "first load", unit: "MiB", value: first.memoryMiB, target: limit(maxMemoryOfManyJobs)},
		{measure: "after 20 reloads", unit: "MiB", value: atOnce},
		{measure: "5 s later", unit: "MiB", value: later, target: limit(maxMemoryOfManyJobs)},
	}, err
}
