package config

import (
	"maps"
	"reflect"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// A job can have millions of added triggers. The functions in this file tell whether an edit has to be checked
// against each of them.

// MayBreakAddedTriggers reports whether an added trigger that is valid for oldJob in the old config could be invalid
// for job in c. It returns false for an edit that only adds calendars, optional inputs or for_each values.
func (c *Config) MayBreakAddedTriggers(job *Job, old *Config, oldJob *Job) bool {
	return !c.keepsZoneAndCalendars(old) || !job.keepsScheduleSettings(oldJob) || !job.acceptsInputsOf(oldJob)
}

func (c *Config) keepsZoneAndCalendars(old *Config) bool {
	if c.triggerContext == old.triggerContext {
		return true
	}
	// The digest leaves out the calendars that only c has.
	return c.digestZoneAndCalendars(slices.Sorted(maps.Keys(old.Calendars))) == old.triggerContext
}

func (j *Job) keepsScheduleSettings(old *Job) bool {
	return j.seed() == old.seed() && newDigest().policy(j.policy) == newDigest().policy(old.policy)
}

// acceptsInputsOf reports whether all inputs that are valid for the old job are certain to be valid for j.
func (j *Job) acceptsInputsOf(old *Job) bool {
	samePartitioning := j.PartitionBy == old.PartitionBy && j.ForEach.Input == old.ForEach.Input && j.EachNode == old.EachNode
	keepsValues := isSubset(old.Inputs, j.Inputs) && isSubset(old.ForEach.Values, j.ForEach.Values)
	addsNoRule := isSubset(j.requiredInputs, old.requiredInputs) && isSubset(j.pathInputs, old.pathInputs)
	if !samePartitioning || !keepsValues || !addsNoRule {
		return false
	}
	if j.InputSchemas.JSON() == old.InputSchemas.JSON() {
		return true
	}
	schemas, oldSchemas := j.InputSchemas.Value(), old.InputSchemas.Value()
	return !slices.ContainsFunc(old.Inputs, func(name string) bool { return !reflect.DeepEqual(schemas.Get(name), oldSchemas.Get(name)) })
}

func isSubset(part, whole []string) bool {
	sorted := slices.Sorted(slices.Values(whole))
	return !slices.ContainsFunc(part, func(item string) bool {
		_, found := slices.BinarySearch(sorted, item)
		return !found
	})
}

// DataUsesInputs reports whether the job's own data refers to an input.
func (j *Job) DataUsesInputs() bool {
	_, ref := findRef(j.Data, isInput)
	return ref != nil
}

// UsesInputsLike reports whether two jobs have the same values with inputs at the same places in their own data.
func (j *Job) UsesInputsLike(other *Job) bool {
	return digestInputUses(j.Data) == digestInputUses(other.Data)
}

// digestInputUses covers the scalars that refer to inputs, and the keys and indexes that lead to them.
func digestInputUses(v *data.Value) digest {
	if _, ref := findRef(v, isInput); ref == nil {
		return 0
	}
	d := newDigest().number(uint64(v.Kind)).text(v.Text)
	for i, item := range v.Items {
		if uses := digestInputUses(item); uses != 0 {
			d = d.number(uint64(i)).number(uint64(uses))
		}
	}
	for _, field := range v.Fields {
		if uses := digestInputUses(field.Value); uses != 0 {
			d = d.text(field.Key).number(uint64(uses))
		}
	}
	return d
}
