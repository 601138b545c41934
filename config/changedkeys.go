package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// keyDigests has a digest of each key's value, by the key's name.
type keyDigests map[string]unorderedDigest

// add includes a value in the key's digest. The order of the calls does not matter.
func (k keyDigests) add(key string, value digest) {
	sum := k[key]
	sum.add(value)
	k[key] = sum
}

func (k keyDigests) addText(key string, texts ...string) { k.add(key, newDigest().set(texts)) }

// differences returns the sorted keys that only one side has, or whose values differ.
func (k keyDigests) differences(other keyDigests) []string {
	all := keyDigests{}
	maps.Copy(all, k)
	maps.Copy(all, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool { return k[key] == other[key] })
}

// digestMeaning hashes a YAML value. It ignores the order of keys, and quotes that change nothing.
func digestMeaning(v *data.Value) digest {
	if v == nil {
		return newDigest()
	}
	d := newDigest().number(uint64(kindOf(v))).text(v.Text)
	for _, item := range v.Items {
		d = d.number(uint64(digestMeaning(item)))
	}
	var fields unorderedDigest
	for _, f := range v.Fields {
		fields.add(digestMeaning(f.Value).text(f.Key))
	}
	return d.number(uint64(fields))
}

// addSettings adds the keys at the top of one file, except the jobs and listeners.
func (k keyDigests) addSettings(root *data.Value) {
	for _, f := range root.Fields {
		if f.Key != "jobs" && f.Key != "listeners" && !strings.HasPrefix(f.Key, "x-") {
			k.addNested(f.Key, f.Value)
		}
	}
}

// addNested adds each key of a section, as in history.keep. It also adds each key of a named token.
func (k keyDigests) addNested(path string, section *data.Value) {
	for _, f := range section.Fields {
		key := path + "." + f.Key
		switch {
		case strings.HasPrefix(f.Key, "x-"):
		case key == "api.tokens" || path == "api.tokens":
			k.addNested(key, f.Value)
		default:
			k.add(key, digestMeaning(f.Value))
		}
	}
}

// SettingsDigest changes when a key outside the jobs and listeners changes. It is never 0.
func (c *Config) SettingsDigest() uint64 {
	var all unorderedDigest
	for key, value := range c.settingDigests {
		all.add(digest(value).text(key))
	}
	return digest(all).final()
}

// ChangedSettings names the keys outside the jobs and listeners that differ, as in history.keep.
func ChangedSettings(old, next *Config) []string {
	return old.settingDigests.differences(next.settingDigests)
}

// ChangedKeys names the keys that differ between two definitions of a job, including the inherited ones.
func ChangedKeys(old, next *Job) []string {
	before := old.keyDigests()
	after := next.keyDigests()
	// With different numbers of triggers, the digest of every trigger key differs, so those keys are not compared.
	if len(old.Triggers) == len(next.Triggers) {
		before.addTriggers(old)
		after.addTriggers(next)
	}
	keys := before.differences(after)
	if len(keys) == 0 && !slices.Equal(old.scheduleDigests(), next.scheduleDigests()) {
		return []string{"triggers"}
	}
	return keys
}

func (j *Job) keyDigests() keyDigests {
	k := keyDigests{}
	k.addText("name", j.Key)
	k.addText("renamed_from", j.RenamedFrom...)
	k.addText("plugin", j.Plugin)
	k.addText("pool", j.Pool)
	k.add("priority", newDigest().number(uint64(j.Priority)))
	k.add("triggers", newDigest().number(uint64(len(j.Triggers))))
	for _, option := range j.Options() {
		k.addText(option.Key, option.Value)
	}
	k.addData(j)
	for _, after := range j.After {
		k.add("after", digestMeaning(after.Own).text(after.Label).text(after.Description).parents(after).set(after.Statuses))
	}
	for _, watch := range j.Watches {
		k.add("watch", digestMeaning(watch.Own).text(watch.Label).text(watch.Description))
	}
	if l := j.Listener; l != nil {
		k.addText("events", l.Events...)
		k.add("veto", newDigest().flags(l.Veto))
		k.add("remind_every", newDigest().number(uint64(l.RemindEvery)))
		k.add("backlog", newDigest().number(uint64(l.Backlog)))
		for key, m := range map[string]Matcher{"match": l.Match, "except": l.Except} {
			k.add(key, newDigest().set(m.Jobs).set(m.Groups).set(m.Triggers))
		}
	}
	return k
}

// addData adds only the top-level keys of the job's data, because deeper keys may be values, such as addresses.
func (k keyDigests) addData(j *Job) {
	if j.Data == nil {
		return
	}
	for _, f := range j.Data.Fields {
		key := "data." + f.Key
		if j.RunsCommand() && slices.Contains(execKeys, f.Key) || j.inContainer && (f.Key == "container" || f.Key == "image") {
			key = f.Key
		}
		k.add(key, digestMeaning(f.Value))
	}
}

// timingKeyNames are the keys of a trigger that are compared as they are written.
var timingKeyNames = []string{"cron", "every", "from", "at", "start", "end", "times", "between", "days", "on_excluded", "misfire"}

func (k keyDigests) addTriggers(j *Job) {
	for _, t := range j.Triggers {
		k.add("triggers", digestMeaning(t.Own).text(t.Name))
		for _, written := range t.keyPositions {
			if written.value != 0 {
				k.add(written.key, written.value)
			}
		}
		k.addText("timezone", t.Schedule.Zone().String())
		k.addText("exclude", t.Calendar)
		k.add("priority", newDigest().number(uint64(t.Priority)))
		k.add("jitter", newDigest().number(uint64(t.Jitter)))
	}
}

// scheduleDigests returns the sorted digests of the scheduled times of the job's triggers.
func (j *Job) scheduleDigests() []digest {
	var digests []digest
	for _, t := range j.Triggers {
		digests = append(digests, t.timesDigest)
	}
	slices.Sort(digests)
	return digests
}
