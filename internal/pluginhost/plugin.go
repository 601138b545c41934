package pluginhost

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
)

// Plugin is one version of a plugin. Its fields never change.
type Plugin struct {
	Name string
	// Version is the plugin's own word for its version. It may be empty.
	Version string
	// Schema is the JSON Schema of its data.
	Schema []byte
	// Withheld names the environment variables that its processes do not inherit.
	Withheld []string

	host    *Host
	program program
	script  bool
	// original is the Plugin that was loaded from the file: this one, or the one
	// that it is a clone of. It owns the copy of the file.
	original *Plugin
	// used is set once it has been activated or dropped. Host.mu guards it.
	used bool

	mu      sync.Mutex // Also guards the counts in its processes.
	current *process   // Takes new runs. Nil when there is none.
	retired bool       // No longer in force, so it keeps no idle process.
	backoff time.Duration
	restart time.Time // No process starts before this.
}

// clone returns the same version with no process, and with another environment.
func (p *Plugin) clone(withheld []string) *Plugin {
	return &Plugin{
		Name: p.Name, Version: p.Version, Schema: p.Schema, Withheld: withheld,
		host: p.host, program: p.program, script: p.script, original: p.original,
	}
}

// describe starts the first process, and fills in what it says of itself.
func (p *Plugin) describe(ctx context.Context) error {
	p.mu.Lock()
	pr := p.newProcess(true)
	p.current = pr
	p.mu.Unlock()
	if err := pr.awaitReady(ctx); err != nil {
		return err
	}
	p.Version = pr.description.GetVersion()
	p.Schema = schemaIn(pr.description)
	if !json.Valid(p.Schema) {
		return errors.New("the schema that it describes its data with is not JSON; fix its Describe call")
	}
	return nil
}

// acquire returns the process for a new run. It may be still to start.
func (p *Plugin) acquire() *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		p.current = p.newProcess(false)
	}
	p.current.runs++
	p.current.used = true
	return p.current
}

// release ends a run's hold on its process. A result shows that the plugin
// works, which ends the back-off.
func (p *Plugin) release(pr *process, gotResult, abandoned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pr.runs--
	if abandoned {
		pr.abandoned--
	}
	if gotResult && pr == p.current {
		p.backoff = 0
	}
	p.stopIfDrained(pr)
}

// abandon gives up on a run that ignores its cancellation. Its process takes
// no more runs, and ends when only such runs are left.
func (p *Plugin) abandon(pr *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pr.abandoned++
	p.detach(pr)
	p.stopIfDrained(pr)
}

// retire lets the runs in progress finish, and then ends the process.
func (p *Plugin) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retired = true
	if p.current != nil {
		p.stopIfDrained(p.current)
	}
}

// discard drops a candidate that never came into force.
func (p *Plugin) discard() {
	p.retire()
	if p.program.copy {
		p.program.pinned.close()
		removeCopy(p.program.path)
	}
}

// stopIfUnused ends a process that has never had a run.
func (p *Plugin) stopIfUnused(pr *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !pr.used {
		p.detach(pr)
		p.stopIfDrained(pr)
	}
}

// lose notes that a process takes no more runs. A crash delays the next one.
func (p *Plugin) lose(pr *process, crashed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if crashed && pr == p.current {
		p.backoff = min(max(2*p.backoff, firstBackoff), maxBackoff)
		p.restart = time.Now().Add(p.backoff)
	}
	p.detach(pr)
}

func (p *Plugin) isBusy(pr *process) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return pr.runs > 0
}

// stopIfDrained needs p.mu.
func (p *Plugin) stopIfDrained(pr *process) {
	if (p.retired || pr != p.current) && pr.runs == pr.abandoned {
		p.detach(pr)
		pr.stop(errDrained)
	}
}

// detach needs p.mu.
func (p *Plugin) detach(pr *process) {
	if p.current == pr {
		p.current = nil
	}
}
