package core

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// trigger is a Position bound to its schedule.
type trigger struct {
	model.Position
	job   *job
	def   *config.Trigger // Nil while it is removed.
	spec  *schedule.Spec
	times *schedule.Schedule

	waiter waiter
	// held is what last kept it from starting, and heldBy who filled its pool.
	held   event.Reason
	heldBy string
	// caughtUp is when it last started a misfired time. Its backlog takes its turns
	// from then, so that it does not keep a pool from the triggers that are on time.
	caughtUp time.Time
	// buildError is why the config does not allow it, if it was added at run time.
	buildError string
	// down says that it still owes times from before the engine started.
	down  bool
	dirty bool
}

func newTrigger(p model.Position, j *job) *trigger {
	t := &trigger{Position: p}
	j.attach(t)
	return t
}

// attach makes t, which is in no queue, one of the job's triggers.
func (j *job) attach(t *trigger) {
	t.job = j
	t.waiter.init(j, int64(t.ID))
	t.waiter.trigger = t
	if !t.ReturnBy.IsZero() {
		j.returning++
	}
	j.rewound = j.rewound || len(t.Closed) > 0
	j.extended = j.extended || t.Added != nil
	j.triggers = append(j.triggers, t)
}

func (t *trigger) label() string {
	return cmp.Or(t.Name, t.ScheduleText)
}

// matchesLabel reports whether a run with that label and trigger id is the trigger's.
// An unnamed trigger's label can pass to another, so it serves only for a request.
func (t *trigger) matchesLabel(label string, id model.TriggerID) bool {
	return t.Name == label || id == 0 && t.ScheduleText == label
}

func (t *trigger) removed() bool { return !t.RemovedAt.IsZero() }

func (t *trigger) oneShot() bool { return t.spec.MinGap() == 0 }

// grid is the trigger's schedule, whatever its position.
func (t *trigger) grid() *schedule.Schedule {
	times := t.spec.Bind(t.LoadedAt)
	if t.Restart.Start.IsZero() {
		return times
	}
	return times.Restart(t.Restart.Start, t.Restart.Left)
}

// bind works out the times that the trigger has from its position on.
func (t *trigger) bind() {
	t.times = t.grid().Resume(t.After, t.Moves)
	t.Next = t.timeAfter(t.After)
}

// begin puts the trigger at the start of its schedule, as if first loaded at loaded.
func (t *trigger) begin(loaded time.Time) {
	t.LoadedAt, t.After, t.Restart, t.LateSince = loaded, justBefore(loaded), model.IntervalRestart{}, time.Time{}
	times := t.grid()
	if next, _ := times.Next(t.After); next.Equal(loaded) {
		// The very instant of the load counts only for a schedule that begins with it.
		if first, _ := times.Next(model.FromMillis(0)); first.Before(loaded) {
			t.After = loaded
		}
	}
	t.Moves = times.Moves(t.After)
	t.bind()
}

// advance moves the position to after, whose following time is next.
func (t *trigger) advance(after, next time.Time) {
	t.After, t.Next = after, next
	t.Moves = t.times.Moves(after)
	t.RanByOthers = t.RanByOthers.After(after)
}

// timeAfter returns the first time after at that has not been run through, or zero.
func (t *trigger) timeAfter(at time.Time) time.Time {
	for {
		next, ok := t.times.Next(at)
		if !ok || t.Stopped {
			return time.Time{}
		}
		closed, ok := t.Closed.Find(next)
		if !ok {
			return next
		}
		at = model.FromMillis(closed.Last)
	}
}

// timeBefore returns the trigger's last time before at, or zero if there is none for years.
func (t *trigger) timeBefore(at time.Time) time.Time {
	const furthest = 10 * 365 * 24 * time.Hour
	for times, back := t.grid(), time.Second; back < furthest; back *= 4 {
		if n, last := times.Span(at.Add(-back), justBefore(at)); n > 0 {
			return last
		}
	}
	return time.Time{}
}

// latestDue returns the latest owed time that may start by now. Next must be one.
func (t *trigger) latestDue(now time.Time) time.Time {
	for through := now; ; {
		_, last := t.times.Span(justBefore(t.Next), through)
		if closed, ok := t.Closed.Find(last); ok {
			through = model.FromMillis(closed.First - 1)
		} else if last.After(t.Next) && t.startOf(last).After(now) {
			through = justBefore(last)
		} else {
			return later(last, t.Next)
		}
	}
}

// startOf returns when the run for a time may start. Its jitter is drawn from
// the trigger and the time, so a restart does not draw it again. The start
// comes before the next period that the calendar excludes.
func (t *trigger) startOf(at time.Time) time.Time {
	if t.def.Jitter == 0 {
		return at
	}
	name := fnv.New64a()
	name.Write([]byte(t.Job + ":" + t.Schedule))
	draw := rand.NewPCG(name.Sum64(), uint64(at.UnixMilli())).Uint64()
	allowed := t.times.AllowedFor(at, t.def.Jitter+time.Millisecond)
	return at.Add(time.Duration(draw%uint64(max(allowed.Milliseconds(), 1))) * time.Millisecond)
}

// oldest is the oldest time that the present wait has covered.
func (t *trigger) oldest() time.Time {
	if t.LateSince.IsZero() {
		return t.Next
	}
	return t.LateSince
}
