package service

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Caller is the sender of a request. The zero Caller may use all jobs.
type Caller struct {
	// Actor names the caller in the audit log.
	Actor string
	// Scope limits the caller to some jobs.
	Scope model.Scope
	// WaitsIfPaused makes the caller's runs wait while their job is paused. Other callers' runs start despite a pause.
	WaitsIfPaused bool
	// MasksSpecs hides secrets in the specs of added jobs and triggers. A caller who may post a spec again needs it intact.
	MasksSpecs bool
	// IsListener reports whether a key belongs to a listener. It is required if Scope is set.
	IsListener func(key string) bool
}

type callerKey struct{}

// WithCaller returns a context in which a Service acts for the caller.
func WithCaller(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerFrom returns the caller of a request.
func CallerFrom(ctx context.Context) *Caller {
	if c, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return c
	}
	return &Caller{}
}

// Scoped reports whether the caller is limited to some jobs.
func (c *Caller) Scoped() bool { return len(c.Scope) > 0 }

// MayUse reports whether the job is in the caller's scope.
func (c *Caller) MayUse(job string) bool {
	return !c.Scoped() || c.Scope.Includes(job, c.IsListener(job))
}

// mayRead is like MayUse, but also recognizes the records of a listener that has been removed.
func (c *Caller) mayRead(record *model.Run) bool {
	isListener := record.Detail != nil && record.Detail.Event != nil
	return c.MayUse(record.Job) && c.Scope.Includes(record.Job, isListener)
}

// outOfScope returns the refusal for a job outside the scope. It does not reveal whether the job exists.
func (c *Caller) outOfScope() *model.Refusal {
	return &model.Refusal{Kind: model.Forbidden, Message: "this token is limited to the jobs " + strings.Join(c.Scope, ", ")}
}

// visibleError returns the error text of a record or an event, unless the reason says that it names other jobs.
func visibleError(reason event.Reason, text string) string {
	if reason == event.ReasonPoolFull || reason == event.ReasonLimit || reason == event.ReasonUpstream {
		return ""
	}
	return text
}

// visibleResults returns the results of those parent jobs that are in the caller's scope.
func (c *Caller) visibleResults(parents model.ParentResults) (visible []client.JobResults) {
	for _, job := range slices.Sorted(maps.Keys(parents)) {
		if c.MayUse(job) {
			visible = append(visible, client.JobResults{Job: job, Results: parents[job]})
		}
	}
	return visible
}

// VisibleEvent returns an event of one of the caller's jobs, without the names of other jobs.
func (c *Caller) VisibleEvent(e *event.Event) *event.Event {
	if !c.Scoped() {
		return e
	}
	visible := *e
	visible.Error = visibleError(e.Reason, e.Error)
	return &visible
}
