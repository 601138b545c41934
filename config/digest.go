package config

import (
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

// unordered joins digests whose order means nothing.
type unordered uint64

// add hashes once more, or two changes in last bytes could cancel in the sum.
func (u *unordered) add(d digest) { *u += unordered(newDigest().number(uint64(d))) }

// small is the size up to which a shared value is cheaper to hash again than to look up.
const small = 256

// digestText hashes a long text once, however many aliases it has.
func (p *parser) digestText(v *data.Value) digest {
	if len(v.Text) <= small {
		return newDigest().text(v.Text)
	}
	d, ok := p.longTexts[v.Pos]
	if !ok {
		d = newDigest().text(v.Text)
		p.longTexts[v.Pos] = d
	}
	return d
}

func (p *parser) digest(job *Job, k *jobKeys) uint64 {
	var triggers unordered
	for _, t := range job.Triggers {
		triggers.add(p.summarise(t.Data).digest.text(t.Name).number(uint64(t.timesDigest)).text(t.Calendar).
			text(string(t.Misfire)).number(uint64(t.Priority)).number(uint64(t.Jitter)))
	}
	d := p.summarise(job.Data).digest.text(job.Key).text(job.Plugin).text(job.Pool).number(uint64(job.Timeout)).number(uint64(triggers))
	if job.Description != "" {
		d = d.number(uint64(p.digestText(k.description.field.Value)))
	}
	return uint64(d)
}

// digestTimes adds to a schedule's key what that leaves out: the calendar, the
// zone that it is read in, and on_excluded, which the description has.
func digestTimes(spec *schedule.Spec, f schedule.Fields) digest {
	d := newDigest().text(spec.Key())
	if f.Exclude != nil {
		d = d.number(f.Exclude.Digest()).text(spec.Describe()).text(f.Zone.String())
	}
	return d
}
