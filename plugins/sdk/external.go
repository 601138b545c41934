package sdk

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// This file is for a job whose work runs in another system, such as a container, and
// so does not end with the plugin's process.

const (
	// exitFuncTimeout is less than the second that the host gives a plugin to exit.
	exitFuncTimeout = 800 * time.Millisecond
	// killTimeout is how long another system may take to kill the work, before it is reported as unkillable.
	killTimeout = 10 * time.Second
)

// AttemptEnded reports whether id is the AttemptID of an attempt that has ended, and that
// belonged to this scheduler or its cluster. It is false for every other scheduler's attempts.
//
// A job can mark its work in another system with [Run.AttemptID]. A later run can then
// use AttemptEnded to find the work that a crash left behind, and end it.
func (r *Run) AttemptEnded(ctx context.Context, id string) (bool, error) {
	if r.conn == nil {
		return false, nil
	}
	call := &proto.Call{Kind: &proto.Call_AttemptEnded{AttemptEnded: &proto.AttemptEnded{AttemptId: id}}}
	reply, err := scheduler{r.conn}.call(ctx, call)
	return reply.GetEnded(), err
}

// Grace returns how long the run's work may take to stop before it must be killed.
// That is the job's kill_grace, or less if ctx has ended because the node lost its cluster.
func (r *Run) Grace(ctx context.Context) time.Duration {
	return r.connOrStub().graceFor(context.Cause(ctx))
}

// Stopping tells the engine that the run is stopping work in another system. Call it when ctx ends,
// and call done when the work has ended. The engine then waits for the run, however long that takes.
// If the work outlasts the grace period by ten seconds, the engine reports it as unkillable, by that name.
func (r *Run) Stopping(ctx context.Context, name string) (done func()) {
	conn := r.connOrStub()
	limit := r.Grace(ctx) + killTimeout
	// Sending fails only if the host is gone or the run has ended.
	_ = conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_StopWithin{StopWithin: durationpb.New(limit + killTimeout)}})
	timer := time.AfterFunc(limit, func() {
		_ = conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Unkillable{Unkillable: name}})
	})
	return func() { timer.Stop() }
}

// OnExit calls kill if the plugin has to exit before release is called, as when the engine
// dies. The plugin waits less than a second for it. It is not called if the plugin is killed.
func (r *Run) OnExit(kill func()) (release func()) {
	c := r.connOrStub().children
	c.starting.RLock() // This blocks once the plugin is exiting, so that no new work starts.
	defer c.starting.RUnlock()
	c.exitFuncs.Store(&kill, nil)
	return func() {
		c.starting.RLock() // This blocks if kill has been called, so that no failure is reported.
		defer c.starting.RUnlock()
		c.exitFuncs.Delete(&kill)
	}
}

// startExitFuncs calls the functions that OnExit has registered, each on its own goroutine.
func (c *children) startExitFuncs() (wait func()) {
	ctx, cancel := context.WithTimeout(context.Background(), exitFuncTimeout)
	var calls sync.WaitGroup
	for kill := range c.exitFuncs.Range {
		calls.Go(*kill.(*func()))
	}
	go func() {
		calls.Wait()
		cancel()
	}()
	return func() { <-ctx.Done() }
}
