// Package document encodes the JSON documents that change with every run: its detail, its job's record and its
// trigger's position. The output equals that of encoding/json, which is used to read it back, but takes a
// fifth of the time.
package document

import (
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// AppendJob appends the JSON of a job's record.
func AppendJob(b []byte, j *model.JobRecord) ([]byte, error) {
	o := newObject(b)
	o.key("key").text(j.Key)
	o.key("digest").quotedUint(j.Digest)
	optional(&o, "added", &j.Added, j.Added != nil)
	o.optionalBool("retired", j.Deleted)
	o.optionalBool("listens", j.IsListener)
	o.optionalBool("only_watches", j.OnlyWatches)
	optional(&o, "accepts", &j.InputNames, len(j.InputNames) > 0)
	optional(&o, "input_types", &j.InputTypes, len(j.InputTypes) > 0)
	optional(&o, "needs_trigger", &j.NeedsTrigger, len(j.NeedsTrigger) > 0)
	o.optionalTime("removed_at", j.RemovedAt)
	o.optionalTime("forgotten_until", j.ForgottenUntil)
	o.optionalText("renamed_to", j.RenamedTo)
	o.optionalBool("moving", j.Moving)
	o.optionalBool("paused", j.Paused)
	o.optionalBool("paused_by_hand", j.PausedByHand)
	optional(&o, "paused_triggers", &j.PausedTriggers, len(j.PausedTriggers) > 0)
	optional(&o, "pauses", &j.Pauses, len(j.Pauses) > 0)
	if j.Last != (model.Outcome{}) {
		o.key("last").begin()
		o.key("run").quotedInt(int64(j.Last.Run))
		o.key("status").text(string(j.Last.Status))
		o.key("at").time(j.Last.At)
		o.optionalTime("scheduled_at", j.Last.ScheduledAt)
		o.optionalText("inputs_digest", j.Last.InputsDigest)
		o.end()
	}
	o.optionalTime("last_success", j.LastSuccess)
	o.optionalTime("succeeded_at", j.SucceededAt)
	o.optionalTime("expected_since", j.ExpectedSince)
	o.optionalBool("failing", j.Failing)
	o.optionalBool("overdue", j.Overdue)
	optional(&o, "trigger_health", &j.TriggerHealth, len(j.TriggerHealth) > 0)
	o.optionalInt("queued", j.Queued)
	optional(&o, "dropped", &j.Dropped, j.Dropped != model.Gap{})
	o.optionalInt("data_version", j.StateVersion)
	o.optionalText("last_backfill", j.LastBackfill)
	optional(&o, "alerts", &j.Alerts, len(j.Alerts) > 0)
	optional(&o, "failed_deliveries", &j.FailedDeliveries, j.FailedDeliveries != model.FailedDeliveries{})
	optional(&o, "blocking", &j.Blocking, j.Blocking != model.BlockingRun{})
	optional(&o, "long_successes", &j.LongSuccesses, len(j.LongSuccesses) > 0)
	optional(&o, "joins", &j.Joins, len(j.Joins) > 0)
	optional(&o, "rows", &j.Rows, j.Rows != nil)
	o.optionalTime("listed_at", j.ListedAt)
	o.optionalActivity(j.Activity)
	o.optionalPaging(j.Paging)
	return o.close()
}

// AppendPosition appends the JSON of a trigger's position.
func AppendPosition(b []byte, p *model.Position) ([]byte, error) {
	o := newObject(b)
	o.key("id").int(int64(p.ID))
	o.key("job").text(p.Job)
	o.key("schedule").text(p.Schedule)
	o.optionalText("name", p.Name)
	o.optionalText("calendar", p.Calendar)
	o.optionalText("typed", p.ScheduleText)
	o.optionalSpec(p.Added)
	o.optionalBool("stopped", p.Stopped)
	o.key("loaded").time(p.LoadedAt)
	optional(&o, "grid", &p.Restart, p.Restart != model.IntervalRestart{})
	if p.AwaitedRun != 0 {
		o.key("awaited_run").quotedInt(int64(p.AwaitedRun))
	}
	o.key("after").time(p.After)
	o.optionalTime("next", p.Next)
	o.optionalTime("previous", p.Previous)
	o.optionalTime("last_run", p.LastRun)
	o.optionalTime("late_since", p.LateSince)
	optional(&o, "exclusion", &p.Exclusion, p.Exclusion != schedule.Exclusion{})
	optional(&o, "moves", &p.Moves, !p.Moves.IsZero())
	optional(&o, "gaps", &p.Gaps, len(p.Gaps) > 0)
	optional(&o, "closed", &p.Closed, len(p.Closed) > 0)
	optional(&o, "reported", &p.Reported, len(p.Reported) > 0)
	o.optionalTime("removed_at", p.RemovedAt)
	o.optionalTime("back_by", p.GraceEndsAt)
	optional(&o, "ran", &p.Ran, len(p.Ran) > 0)
	optional(&o, "taken", &p.RanByOthers, len(p.RanByOthers) > 0)
	o.optionalBool("spread_by_name", p.SpreadByName)
	o.optionalText("partition", p.Partition)
	optional(&o, "inherited", p.Inherited, p.Inherited != nil)
	o.optionalPaging(p.Paging)
	optional(&o, "pauses", &p.Pauses, len(p.Pauses) > 0)
	o.optionalText("orphan_cause", p.OrphanCause)
	return o.close()
}

func (o *object) optionalSpec(spec *config.TriggerSpec) {
	if spec == nil {
		return
	}
	o.key("added").begin()
	o.key("name").text(spec.Name)
	o.optionalText("cron", spec.Cron)
	o.optionalText("every", spec.Every)
	o.optionalText("from", spec.From)
	o.optionalText("at", spec.At)
	o.optionalText("start", spec.Start)
	o.optionalText("end", spec.End)
	o.optionalInt("times", spec.Times)
	o.optionalText("between", spec.Between)
	optional(o, "days", &spec.Days, len(spec.Days) > 0)
	o.optionalText("timezone", spec.Timezone)
	o.optionalText("exclude", spec.Exclude)
	o.optionalText("on_excluded", spec.OnExcluded)
	o.optionalText("misfire", spec.Misfire)
	optional(o, "priority", spec.Priority, spec.Priority != nil)
	o.optionalText("jitter", spec.Jitter)
	o.optionalInputs(spec.Inputs)
	o.optionalBool("paused", spec.Paused)
	o.end()
}

func (o *object) optionalActivity(activity *model.PartitionActivity) {
	if activity == nil {
		return
	}
	o.key("activity").begin()
	o.key("at").time(activity.At)
	o.optionalText("trigger", activity.Trigger)
	o.optionalTime("next_at", activity.NextAt)
	o.optionalBool("idle", activity.Idle)
	o.optionalTime("resumed_at", activity.ResumedAt)
	o.end()
}

func (o *object) optionalPaging(paging *model.Paging) {
	if paging == nil {
		return
	}
	o.key("paging").begin()
	o.optionalTime("wake_at", paging.WakeAt)
	optional(o, "corrections", &paging.Corrections, paging.Corrections != model.Corrections{})
	o.end()
}
