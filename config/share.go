package config

import (
	"reflect"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// interner lets the jobs of a file share equal values, to save memory. A nil interner shares nothing.
type interner[T any] map[digest]*T

// intern returns an earlier value that is equal to v, or else v. Neither may be modified afterwards. The hash need not
// cover all of the value.
func (m interner[T]) intern(hash digest, v *T) *T {
	if m == nil {
		return v
	}
	if earlier := m[hash]; earlier != nil && reflect.DeepEqual(earlier, v) {
		return earlier
	}
	m[hash] = v
	return v
}

// shareSettings replaces the settings of a job that is complete with those of an earlier job, if they are equal.
func (p *parser) shareSettings(job *Job) {
	if job.hasTriggersInSettings() {
		return
	}
	hash := newDigest().text(job.Plugin).text(job.Pool).number(uint64(job.Priority)).policy(job.policy).set(job.RenamedFrom)
	for i := range jobOptions {
		if option := &jobOptions[i]; !option.notInSettings {
			hash = hash.text(option.field.format(job))
		}
	}
	job.JobSettings = p.sharedSettings.intern(hash, job.JobSettings)
}

// hasTriggersInSettings reports whether the job's settings have triggers, which have positions in the file. Such
// settings are never shared with another job.
func (j *Job) hasTriggersInSettings() bool {
	return j.hasRequestTriggers() || len(j.DataTriggers) > 0
}

// shareTriggerSettings is like shareSettings, for a trigger.
func (p *parser) shareTriggerSettings(t *Trigger) {
	hash := newDigest().text(t.Calendar).text(string(t.Misfire)).number(uint64(t.Priority)).number(uint64(t.Jitter))
	t.TriggerSettings = p.sharedTriggerSettings.intern(hash, t.TriggerSettings)
}

// shareSchedule returns an earlier trigger's schedule that is equal to spec, or else spec.
func (p *parser) shareSchedule(spec *schedule.Spec, times digest) *schedule.Spec {
	return p.sharedSchedules.intern(times.text(spec.String()), spec)
}
