package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// exitWait is how long a process has to exit by itself before it is killed.
const exitWait = time.Second

var (
	errDrained = errors.New("it was no longer needed")
	errDied    = errors.New("it died")
)

// process is the life of one plugin process: back-off, start, supervision, end.
type process struct {
	plugin *Plugin
	opts   *Options
	// ctx ends when the process is asked to stop, which is never a crash.
	ctx  context.Context
	stop context.CancelCauseFunc

	ready       chan struct{} // Closed once it takes runs; the fields below are then set.
	child       *child
	link        *link
	description *proto.Description

	gone chan struct{} // Closed once nothing of it is left; err then says why.
	err  error

	// Guarded by plugin.mu.
	runs, abandoned int
	used            bool
}

// newProcess needs p.mu. If a trial fails to start, that is a refusal, not a crash.
func (p *Plugin) newProcess(trial bool) *process {
	pr := &process{plugin: p, opts: &p.host.opts, ready: make(chan struct{}), gone: make(chan struct{})}
	pr.ctx, pr.stop = context.WithCancelCause(p.host.ctx)
	delay := time.Until(p.restart)
	p.host.spawn(func() { pr.live(delay, trial) })
	return pr
}

// awaitReady returns nil if the process has started, even if it has died since.
func (pr *process) awaitReady(ctx context.Context) error {
	if isClosed(pr.ready) {
		return nil
	}
	select {
	case <-pr.ready:
	case <-pr.gone:
		if !isClosed(pr.ready) {
			return pr.err
		}
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (pr *process) live(delay time.Duration, trial bool) {
	defer close(pr.gone)
	defer pr.stop(nil)
	await(pr.ctx.Done(), delay)
	err := pr.start(pr.describe)
	started := err == nil
	if started {
		unsubscribe := pr.plugin.host.lease.subscribe(pr)
		close(pr.ready)
		err = pr.supervise()
		unsubscribe()
	}
	crashed := pr.ctx.Err() == nil
	pr.plugin.lose(pr, crashed)
	if !crashed {
		pr.end(started)
		pr.err = fmt.Errorf("it was stopped: %w", context.Cause(pr.ctx))
		return
	}
	pr.err = pr.autopsy(err, started)
	if started || !trial {
		pr.opts.OnCrashed(pr.plugin.Name, pr.crash())
	}
}

// start starts the program, connects to it and calls first, all within the time for a start.
func (pr *process) start(first func(context.Context) error) error {
	if err := pr.ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(pr.ctx, pr.opts.StartTimeout)
	defer cancel()
	name := pr.plugin.Name
	pr.child = newChild(pr.plugin, pr.opts.CopyDir, func(stderr bool, chunk []byte) { pr.opts.OnOutput(name, stderr, chunk) })
	pr.link = newLink(pr.child, pr.opts)
	if err := restoreFiles(pr.opts.CopyDir, pr.plugin.program); err != nil {
		return err
	}
	// go-plugin's calls have no deadlines, but they fail once the process is dead.
	spare := context.AfterFunc(ctx, pr.child.kill)
	err := pr.link.connect()
	if err == nil {
		err = first(ctx)
	}
	if !spare() || ctx.Err() != nil {
		return passing{fmt.Errorf("it did not answer within %v of its start; %s", pr.opts.StartTimeout, notAPlugin)}
	}
	return err
}

func (pr *process) describe(ctx context.Context) (err error) {
	pr.description, err = pr.link.describe(ctx)
	if pr.description.GetWatchesLifeline() {
		pr.child.trust()
	}
	return err
}

// supervise returns when the process has died, has hung, or is asked to stop.
func (pr *process) supervise() error {
	unused := time.AfterFunc(pr.opts.IdleTimeout, func() { pr.plugin.stopIfUnused(pr) })
	defer unused.Stop()
	tick := time.NewTicker(pr.opts.HealthTimeout / 10)
	defer tick.Stop()
	for {
		select {
		case <-pr.ctx.Done():
			return nil
		case <-pr.child.exited:
			return errDied
		case <-pr.link.socket.lost:
			return errDied
		case <-tick.C:
			if pr.plugin.isBusy(pr) && pr.isHung() {
				return fmt.Errorf("it did not answer a health check for %v, so it was killed", pr.opts.HealthTimeout)
			}
		}
	}
}

// isHung asks twice, since one deadline may pass while it is the host that is frozen.
func (pr *process) isHung() bool {
	half := pr.opts.HealthTimeout / 2
	for range 2 {
		if pr.link.answers(pr.ctx, half) {
			return false
		}
	}
	return true
}

// end leaves nothing of the process. If gently, it may first exit by itself.
func (pr *process) end(gently bool) {
	if pr.child == nil {
		return
	}
	if gently {
		pr.child.cutLifeline()
		await(pr.child.exited, exitWait)
	}
	pr.child.end()
	pr.link.close()
}

// autopsy ends a process that has failed, and says what went wrong.
func (pr *process) autopsy(err error, started bool) error {
	died := errors.Is(err, errDied) && await(pr.child.exited, exitWait)
	pr.end(false)
	switch {
	case died && started:
		err = fmt.Errorf("it died (%s)", pr.child.ending)
	case died:
		err = fmt.Errorf("it ended (%s) before it had started; %s", pr.child.ending, notAPlugin)
	case errors.Is(err, errDied):
		err = errors.New("it closed its connection, so it was killed")
	}
	return pr.withLastLines(err)
}

func (pr *process) withLastLines(err error) error {
	if last := pr.child.stderr.lastLines(); last != "" {
		return fmt.Errorf("%w; its last lines on standard error:\n%s", err, last)
	}
	return err
}

// crash is the error for the runs of a process that is gone.
func (pr *process) crash() error { return crashf(pr.plugin, "%v", pr.err) }
