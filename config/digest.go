package config

import (
	"math"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// digest is a running 64-bit FNV-1a hash. Stores keep digests, so they must be
// the same in every process.
type digest uint64

const fnvPrime = 1099511628211

func newDigest() digest { return 14695981039346656037 }

func (d digest) number(n uint64) digest {
	for range 8 {
		d = (d ^ digest(n&0xff)) * fnvPrime
		n >>= 8
	}
	return d
}

func (d digest) text(s string) digest {
	for i := range len(s) {
		d = (d ^ digest(s[i])) * fnvPrime
	}
	return d.number(uint64(len(s)))
}

func (d digest) flags(flags ...bool) digest {
	var bits uint64
	for i, set := range flags {
		if set {
			bits |= 1 << i
		}
	}
	return d.number(bits)
}

// set adds strings, ignoring their order.
func (d digest) set(texts []string) digest {
	var all unorderedDigest
	for _, text := range texts {
		all.add(newDigest().text(text))
	}
	return d.number(uint64(all))
}

// value adds a YAML value exactly as it was typed.
func (d digest) value(v *data.Value) digest {
	d = d.number(uint64(v.Kind)).text(v.Text)
	for _, item := range v.Items {
		d = d.value(item)
	}
	for _, f := range v.Fields {
		d = d.text(f.Key).value(f.Value)
	}
	return d.number(uint64(len(v.Items) + len(v.Fields)))
}

func (d digest) position(pos data.Position) digest {
	return d.text(pos.File).number(uint64(pos.Line)).number(uint64(pos.Column))
}

func (d digest) policy(p *triggerPolicy) digest {
	if p == nil {
		return d
	}
	return d.text(p.timezone).text(p.exclude).text(p.onExcluded).text(p.misfire).number(uint64(p.jitter))
}

// parents adds the jobs that an after trigger names. It adds only the key of a parent that has no partitions, so that
// the digests in existing stores stay valid.
func (d digest) parents(after *AfterTrigger) digest {
	for _, parent := range after.Parents {
		d = d.text(parent.Job)
		if parent.SamePartition || parent.AllPartitions {
			d = d.flags(parent.SamePartition, parent.AllPartitions)
		}
	}
	return d
}

// final returns the digest as a number. It is never 0, which means "no job" in a store.
func (d digest) final() uint64 { return max(uint64(d), 1) }

// unorderedDigest combines digests, ignoring their order.
type unorderedDigest uint64

// add hashes d again first. Otherwise changes in the last bytes of two digests could cancel out in the sum.
func (u *unorderedDigest) add(d digest) { *u += unorderedDigest(newDigest().number(uint64(d))) }

// maxUncachedSize is the size up to which a shared value is cheaper to hash again than to look up.
const maxUncachedSize = 256

// digestText hashes a scalar. It caches the result for long text, which many YAML aliases may share.
func (p *parser) digestText(v *data.Value) digest {
	if len(v.Text) <= maxUncachedSize || !inFile(v.Pos) {
		return newDigest().text(v.Text)
	}
	d, ok := p.longTexts[v.Pos]
	if !ok {
		d = newDigest().text(v.Text)
		p.longTexts[v.Pos] = d
	}
	return d
}

// digestJob returns a job's Digest, without its after and watch triggers. A stored digest that
// differs means that the job was edited. So an option counts only when it is not at its default,
// and adding a row to jobOptions changes no existing digest.
func (p *parser) digestJob(job *Job, k *jobKeys) uint64 {
	d := p.baseDigest(job, k)
	var options unorderedDigest
	for i := range jobOptions {
		option := &jobOptions[i]
		if !slices.Contains(optionsInBaseDigest, option.name) && !option.isDefault(job) {
			options.add(newDigest().text(option.name).text(option.field.format(job)))
		}
	}
	if options != 0 {
		d = d.number(uint64(options))
	}
	return d.final()
}

// optionsInBaseDigest are the options that baseDigest covers. Do not add to this list.
var optionsInBaseDigest = []string{
	"description", "overlap", "timeout", "kill_grace", "retry", "recover", "paused", "inputs", "expect_success_within", "ping",
}

// baseDigest returns the encoding that stores already hold. Its result for an existing job must not change.
func (p *parser) baseDigest(job *Job, k *jobKeys) digest {
	var triggers unorderedDigest
	for _, t := range job.Triggers {
		triggers.add(p.summarise(t.Data).digest.text(t.Name).number(uint64(t.timesDigest)).text(t.Calendar).
			text(string(t.Misfire)).number(uint64(t.Priority)).number(uint64(t.Jitter)))
	}
	d := p.summarise(job.Data).digest.text(job.Key).text(job.Plugin).text(job.Pool).number(uint64(job.Timeout)).number(uint64(triggers))
	d = d.text(string(job.Overlap)).flags(job.Recover, job.Paused).set(job.Inputs).
		number(uint64(job.ExpectSuccessWithin)).text(job.Ping).number(uint64(job.Priority))
	if r := job.Retry; r.Attempts > 0 {
		d = d.number(uint64(r.Attempts)).number(uint64(r.Delay)).number(uint64(r.MaxDelay)).number(math.Float64bits(r.Multiplier))
	}
	for _, key := range job.RenamedFrom {
		d = d.text(key)
	}
	if job.InputSchemas != nil {
		d = d.text("inputs").text(job.InputSchemas.JSON())
	}
	if job.KillGrace > 0 {
		d = d.text("kill_grace").number(uint64(job.KillGrace))
	}
	d = d.policy(job.policy)
	if l := job.Listener; l != nil {
		d = d.set(l.Events).flags(l.Veto).number(uint64(l.Backlog))
		for _, m := range []Matcher{l.Match, l.Except} {
			d = d.set(m.Jobs).set(m.Groups).set(m.Triggers)
		}
		if l.RemindEvery > 0 {
			d = d.text("remind_every").number(uint64(l.RemindEvery))
		}
	}
	if job.Description != "" {
		d = d.number(uint64(p.digestText(k.options.origin("description").field.Value)))
	}
	return d
}

// digestRequestTriggers adds the after and watch triggers to a job's digest, once their labels are known.
func (p *parser) digestRequestTriggers(job *Job) uint64 {
	var triggers unorderedDigest
	common := func(t *RequestTrigger) digest {
		return p.summarise(t.Data).digest.text(t.Label).text(t.Description).number(uint64(t.Priority))
	}
	for _, after := range job.After {
		triggers.add(common(&after.RequestTrigger).parents(after).set(after.Statuses))
	}
	for _, watch := range job.Watches {
		// The description has the relative glob. The absolute one would change if the config were moved.
		triggers.add(common(&watch.RequestTrigger).number(uint64(watch.Settle)))
	}
	return digest(job.Digest).number(uint64(triggers)).final()
}

// digestTimes covers the schedule's key and what the key leaves out: the calendar, the calendar's
// zone, and on_excluded, which is part of the description.
func digestTimes(spec *schedule.Spec, f schedule.Fields) digest {
	d := newDigest().text(spec.Key())
	if f.Exclude != nil {
		d = d.number(f.Exclude.Digest()).text(spec.Describe()).text(f.Zone.String())
	}
	return d
}
