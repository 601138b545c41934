package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// exitTimeout is how long a process has to exit by itself before it is killed.
const exitTimeout = time.Second

var (
	errDrained = errors.New("it was no longer needed")
	errDied    = errors.New("it died")
)

// process supervises one plugin process, from the backoff before its start to its cleanup.
type process struct {
	plugin *Plugin
	opts   *Options
	// ctx ends when the process is asked to stop. An exit after that is not a crash.
	ctx  context.Context
	stop context.CancelCauseFunc

	ready       chan struct{} // Closed when the process can take runs. The five fields below are then set.
	child       *child
	conn        *connection
	description *proto.Description
	schemas     Schemas
	transport   transport

	exited chan struct{} // Closed when the process has been cleaned up. err then says why it ended.
	err    error

	messagesReceived atomic.Int64 // The total over all of the process's runs.

	// plugin.mu guards these. runs includes abandonedRuns.
	runs, abandonedRuns int
	hasHadRuns          bool
}

// startProcessLocked starts a process in the background, and makes it the current process. A trial
// process is started only to load or probe the plugin, so its failure to start is not reported to
// OnCrashed.
func (p *Plugin) startProcessLocked(trial bool) *process {
	pr := &process{plugin: p, opts: &p.host.opts, ready: make(chan struct{}), exited: make(chan struct{})}
	pr.ctx, pr.stop = context.WithCancelCause(p.host.ctx)
	p.current = pr
	delay := time.Until(p.restartAt)
	p.host.mu.RLock()
	defer p.host.mu.RUnlock()
	p.host.spawnLocked(func() { pr.run(delay, trial) })
	return pr
}

// waitReady waits until the process has started, or has failed to start. It returns nil if the
// process started, even if the process has died since.
func (pr *process) waitReady(ctx context.Context) error {
	if isClosed(pr.ready) {
		return nil
	}
	select {
	case <-pr.ready:
	case <-pr.exited:
		if !isClosed(pr.ready) {
			return pr.err
		}
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// waitUntilRunnable waits until the process is ready for a run. It returns ctx's cause if ctx has ended, or
// an error that wraps ErrCrashed if the process failed to start.
func (pr *process) waitUntilRunnable(ctx context.Context) error {
	err := pr.waitReady(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return pr.crashError()
	}
	return nil
}

// run starts the process after delay, and returns when it has ended and been cleaned up.
func (pr *process) run(delay time.Duration, trial bool) {
	defer close(pr.exited)
	defer pr.stop(nil)
	waitClosed(pr.ctx.Done(), delay)
	err := pr.start(pr.describe)
	started := err == nil
	if started {
		unsubscribe := pr.plugin.host.lease.subscribe(pr)
		close(pr.ready)
		err = pr.supervise()
		unsubscribe()
	}
	crashed := pr.ctx.Err() == nil
	pr.plugin.processEnded(pr, crashed)
	if !crashed {
		if started {
			pr.child.closeLifeline()
			waitClosed(pr.child.exited, exitTimeout)
		}
		pr.cleanUp()
		pr.err = fmt.Errorf("it was stopped: %w", context.Cause(pr.ctx))
		return
	}
	pr.err = pr.diagnoseExit(err, started)
	if started || !trial {
		pr.opts.OnCrashed(pr.plugin.Name, pr.crashError())
	}
}

// start starts the program, connects to it and calls firstCall, all within StartTimeout.
func (pr *process) start(firstCall func(context.Context) error) error {
	if err := pr.ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(pr.ctx, pr.opts.StartTimeout)
	defer cancel()
	pr.child = newChild(pr.plugin)
	pr.conn = newConnection(pr.child, pr.opts)
	if err := pr.child.restoreFiles(); err != nil {
		return transientError{err}
	}
	// go-plugin's calls have no deadlines, but they fail once the process is dead.
	cancelKill := context.AfterFunc(ctx, pr.child.kill)
	err := pr.conn.connect()
	if err == nil {
		err = firstCall(ctx)
	}
	if !cancelKill() || ctx.Err() != nil {
		return transientError{fmt.Errorf("it did not answer within %v of its start; %s", pr.opts.StartTimeout, notAPluginHint)}
	}
	return err
}

func (pr *process) describe(ctx context.Context) (err error) {
	pr.description, err = pr.conn.describe(ctx)
	if pr.description.GetWatchesLifeline() {
		pr.child.relyOnLifeline()
	}
	if err == nil {
		pr.transport = newTransport(pr.conn.grpc, pr.description.GetServesBatchedWork() && !pr.opts.onlyWork, &pr.plugin.host.Runnable)
		pr.schemas, err = SchemasOf(pr.description)
	}
	return err
}

// supervise monitors the process until it dies, hangs, or is asked to stop.
func (pr *process) supervise() error {
	idle := time.AfterFunc(pr.opts.IdleTimeout, func() { pr.plugin.stopIfNeverUsed(pr) })
	defer idle.Stop()
	healthCheck := time.NewTicker(pr.opts.HealthTimeout / 10)
	defer healthCheck.Stop()
	for {
		select {
		case <-pr.ctx.Done():
			return nil
		case <-pr.child.exited:
			return errDied
		case <-pr.conn.socket.lost:
			return errDied
		case <-healthCheck.C:
			if pr.plugin.hasRuns(pr) && pr.isHung() {
				return fmt.Errorf("it did not answer a health check for %v, so it was killed", pr.opts.HealthTimeout)
			}
		}
	}
}

// isHung reports whether the process has stopped responding. It sends two health checks, because a
// single check can also time out when the host itself was frozen. A process that sends any message
// during the checks is not hung. It may only be slow, for example on a busy machine.
func (pr *process) isHung() bool {
	received := pr.messagesReceived.Load()
	for range 2 {
		if pr.conn.isResponsive(pr.ctx, pr.opts.HealthTimeout/2) {
			return false
		}
	}
	return pr.messagesReceived.Load() == received
}

// cleanUp kills the process and its descendants, and frees their resources.
func (pr *process) cleanUp() {
	if pr.child != nil {
		pr.child.cleanUp()
		pr.conn.close()
	}
}

// diagnoseExit cleans up a process that has failed with err. It returns an error that says how the
// process ended and includes its last lines on standard error.
func (pr *process) diagnoseExit(err error, started bool) error {
	died := errors.Is(err, errDied) && waitClosed(pr.child.exited, exitTimeout)
	pr.cleanUp()
	switch {
	case died && started:
		err = fmt.Errorf("it died (%s)", pr.child.exitStatus)
	case died:
		err = fmt.Errorf("it ended (%s) before it was ready; %s", pr.child.exitStatus, notAPluginHint)
	case errors.Is(err, errDied):
		err = errors.New("it closed its connection, so it was killed")
	}
	return pr.withStderr(err)
}

func (pr *process) withStderr(err error) error {
	if last := pr.child.stderr.lastLines(); last != "" {
		return fmt.Errorf("%w; its last lines on standard error:\n%s", err, last)
	}
	return err
}

// crashError is the error for the runs of a process that has exited.
func (pr *process) crashError() error { return pr.plugin.crashError(pr.err.Error()) }
