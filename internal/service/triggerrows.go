package service

import (
	"cmp"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// rowViewer describes one job's paged triggers from their stored rows, as the core describes those in memory.
type rowViewer struct {
	job *model.JobView
	now time.Time
	// cfg and def are nil if they are not known. A view then has only what the row says.
	cfg *config.Config
	def *config.Job
}

func (s *Service) newRowViewer(job *model.JobView, now time.Time) *rowViewer {
	v := &rowViewer{job: job, now: now}
	if s.config == nil || !job.MayHavePagedTriggers() {
		return v
	}
	v.cfg = s.config()
	v.def = v.cfg.Job(job.Key)
	if v.def == nil && job.Added != nil {
		v.def, _ = v.cfg.CompileJob(job.Added) // The rows of a job that does not compile give the cause.
	}
	return v
}

// view describes a row. It lists the scheduled times that the query's Times, From and Until ask for.
func (v *rowViewer) view(row *model.Position, q *model.Query) model.TriggerView {
	t := model.TriggerView{
		Label: row.Name, Partition: row.Partition, Paused: v.job.Paused || len(v.pauses(row)) > 0, HasSchedule: true, ID: row.ID,
		Next: row.Next, Previous: row.Previous, LoadedAt: row.LoadedAt, RemovedAt: row.RemovedAt, RestartedAt: row.Restart.Start,
		Calendar: row.Calendar, Moves: row.Exclusion.Move != 0, Added: row.Added, AwaitedRun: row.AwaitedRun,
	}
	t.RemovedAt = cmp.Or(row.RemovedAt, v.job.RemovedAt)
	if hasTimesLeft := !row.Next.IsZero() || row.AwaitedRun != 0; hasTimesLeft && !t.RemovedAt.IsZero() {
		t.Orphaned = cmp.Or(row.OrphanCause, "its job was removed")
	}
	def := v.definition(row)
	if def == nil {
		t.Description = row.Schedule
		return t
	}
	t.Misfire = def.Misfire
	t.Priority = def.Priority
	t.Jitter = def.Jitter
	spec := def.Schedule
	t.Description = spec.Describe()
	t.Zone = spec.Zone().String()
	t.FromFinish = spec.FromFinish()
	t.Interval = spec.Elapsed()
	if q.Times > 0 {
		addTimes(&t, row, spec, q)
	}
	return t
}

// definition compiles the row's trigger. If the config does not allow it, the result has only the stored schedule.
// It is nil if that cannot be parsed either.
func (v *rowViewer) definition(row *model.Position) *config.Trigger {
	var calendar *schedule.Calendar
	if v.def != nil {
		if def, err := v.cfg.CompileStoredTrigger(v.def, row.Added, row.SpreadByName); err == nil {
			return def
		}
		calendar = v.cfg.Calendar(row.Calendar)
	}
	spec, err := schedule.ParseKey(row.Schedule, calendar)
	if err != nil {
		return nil
	}
	return config.NewTrigger(spec)
}

func addTimes(t *model.TriggerView, row *model.Position, spec *schedule.Spec, q *model.Query) {
	if t.FromFinish {
		if !t.Next.Before(q.From) && t.Next.Before(q.Until) {
			t.Times = []time.Time{t.Next}
		}
		return
	}
	times := spec.Bind(row.LoadedAt)
	if !row.Restart.Start.IsZero() {
		times = times.Restart(row.Restart.Start, row.Restart.Left)
	}
	at, ok := times.Next(q.From.Add(-time.Millisecond))
	for ok && at.Before(q.Until) && len(t.Times) < q.Times {
		t.Times = append(t.Times, at)
		at, ok = times.Next(at)
	}
	if err := cmp.Or(spec.CheckKnown(q.From), spec.CheckKnown(q.Until.Add(-time.Millisecond))); err != nil {
		t.TimesError = err.Error()
	}
}

// pauses returns the row's pauses that have not ended. A row is not rewritten when a timed pause ends.
func (v *rowViewer) pauses(row *model.Position) []model.Pause {
	return slices.DeleteFunc(slices.Clone(row.Pauses), func(p model.Pause) bool {
		return p.Ended || !p.Until.IsZero() && !p.Until.After(v.now)
	})
}

// trigger describes a row for a listing.
func (v *rowViewer) trigger(row *model.Position) client.Trigger {
	view := v.view(row, &model.Query{})
	trigger := convert.Trigger(v.job.Key, &view)
	until, reason := v.job.PauseWith(v.pauses(row))
	trigger.PausedUntil = convert.Time(until)
	trigger.PauseReason = reason
	return trigger
}
