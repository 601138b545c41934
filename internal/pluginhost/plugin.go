package pluginhost

import (
	"context"
	"sync"
	"time"
)

// The delay before a restart doubles with each consecutive crash.
const (
	minBackoff = 50 * time.Millisecond
	maxBackoff = 5 * time.Second
)

// Plugin is one version of a plugin. Its exported fields never change.
type Plugin struct {
	Name string
	// Version is the version that the plugin reports. It may be empty.
	Version string
	Schemas Schemas
	// Withheld names the environment variables that its processes do not inherit.
	Withheld []string

	host    *Host
	program program
	// original is the Plugin that was loaded from the file. It points to this Plugin, unless this is a
	// clone. The private copy of the executable is deleted when the original is garbage collected.
	original *Plugin
	// activatedOrDropped is set when the version is activated, or a newer load replaces it. Host.mu guards it.
	activatedOrDropped bool

	mu sync.Mutex // mu guards the fields below, and the run counts of the plugin's processes.
	// current is the process that takes new runs, or nil.
	current *process
	// retired is set when the version is no longer active. A retired version stops its process as soon
	// as the process has no runs.
	retired bool
	backoff time.Duration
	// restartAt is the earliest time at which the next process may start.
	restartAt time.Time
}

// NextRunSchema returns the schema of the process that will serve the next run of a job type. The result can
// differ from [Plugin.Schema] only for a script, because each new process of a script loads the current
// content of the script's other files. If the process cannot start, NextRunSchema returns the same error
// as Run would.
func (p *Plugin) NextRunSchema(ctx context.Context, jobType string) ([]byte, error) {
	if !p.program.isScript {
		return p.Schema(jobType)
	}
	pr := p.acquire()
	defer p.release(pr, false, false)
	if err := pr.waitUntilRunnable(ctx); err != nil {
		return nil, err
	}
	return pr.schemas.find(p.Name, jobType)
}

// Probe checks that the plugin has a live process or can start one. A failure to start is not
// reported to OnCrashed.
func (p *Plugin) Probe(ctx context.Context) error {
	p.mu.Lock()
	isLive := p.current != nil && isClosed(p.current.ready)
	p.mu.Unlock()
	if isLive {
		return nil
	}
	trial := p.clone(p.Withheld)
	defer trial.retire()
	return trial.describe(ctx)
}

// clone returns a copy of p. The copy has no process yet, and withholds the given environment variables.
func (p *Plugin) clone(withheld []string) *Plugin {
	return &Plugin{
		Name: p.Name, Version: p.Version, Schemas: p.Schemas, Withheld: withheld,
		host: p.host, program: p.program, original: p.original,
	}
}

// describe starts the first process, and sets Version and Schemas from its description.
func (p *Plugin) describe(ctx context.Context) error {
	p.mu.Lock()
	pr := p.startProcessLocked(true)
	p.mu.Unlock()
	if err := pr.waitReady(ctx); err != nil {
		return err
	}
	p.Version = pr.description.GetVersion()
	p.Schemas = pr.schemas
	return nil
}

// acquire counts a new run and returns the process for it. It starts a process if necessary, so the
// process may not be ready yet.
func (p *Plugin) acquire() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		p.startProcessLocked(false)
	}
	p.current.runs++
	p.current.hasHadRuns = true
	return p.current
}

// release undoes acquire. It resets the backoff if the run got a result, which shows that the plugin works.
func (p *Plugin) release(pr *process, gotResult, abandoned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pr.runs--
	if abandoned {
		pr.abandonedRuns--
	}
	if gotResult && pr == p.current {
		p.backoff = 0
	}
	p.stopIfDrainedLocked(pr)
}

// abandon gives up on a run that ignores its cancellation. The run's process gets no new runs. The
// process is stopped when each of its runs has ended or been abandoned.
func (p *Plugin) abandon(pr *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pr.abandonedRuns++
	p.detachLocked(pr)
	p.stopIfDrainedLocked(pr)
}

// retire marks the version as no longer active, and stops its process once the process's runs have ended.
func (p *Plugin) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retired = true
	if p.current != nil {
		p.stopIfDrainedLocked(p.current)
	}
}

// discard frees a version that was never given to a caller.
func (p *Plugin) discard() {
	p.retire()
	if p.program.copy != nil {
		p.program.copy.remove()
	}
}

// stopIfNeverUsed stops a process that has never had a run.
func (p *Plugin) stopIfNeverUsed(pr *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !pr.hasHadRuns {
		p.detachLocked(pr)
		p.stopIfDrainedLocked(pr)
	}
}

// processEnded records that a process can take no more runs. After a crash, it increases the delay
// before the next process starts.
func (p *Plugin) processEnded(pr *process, crashed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if crashed && pr == p.current {
		p.backoff = min(max(2*p.backoff, minBackoff), maxBackoff)
		p.restartAt = time.Now().Add(p.backoff)
	}
	p.detachLocked(pr)
}

func (p *Plugin) hasRuns(pr *process) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return pr.runs > 0
}

// stopIfDrainedLocked stops a detached or retired process if no runs remain in it, other than abandoned runs.
func (p *Plugin) stopIfDrainedLocked(pr *process) {
	if (p.retired || pr != p.current) && pr.runs == pr.abandonedRuns {
		p.detachLocked(pr)
		pr.stop(errDrained)
	}
}

// detachLocked stops sending new runs to a process.
func (p *Plugin) detachLocked(pr *process) {
	if p.current == pr {
		p.current = nil
	}
}
