package engine

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// startOf completes an offer from the revision that it was made under, and reports whether it could.
func (n *Node) startOf(offer *wire.Offer, revision int64) (model.Start, bool) {
	start := offer.Model()
	c := &n.current
	if c.number != revision {
		c = &n.previous
	}
	if c.number != revision || c.cfg == nil {
		return start, false
	}
	start.Job = c.job(offer.JobKey, offer.Added)
	if start.Job == nil {
		return start, false
	}
	for _, key := range offer.VetoKeys {
		veto := c.job(key, nil)
		if veto == nil {
			return start, false
		}
		start.Vetoes = append(start.Vetoes, veto)
	}
	start.Config = c.cfg
	start.TriggerData, start.Data = dataOf(start.Job, start.Trigger, start.TriggerData)
	return start, true
}

// catalogue is a revision as a node has parsed it.
type catalogue struct {
	number int64
	cfg    *config.Config
	// jobs are by key, and made when first needed.
	jobs map[string]catalogued
}

type catalogued struct {
	def   *config.Job
	added *config.JobSpec
}

func (c *catalogue) job(key string, added *config.JobSpec) *config.Job {
	if c.jobs == nil {
		c.jobs = make(map[string]catalogued, len(c.cfg.Jobs))
		for _, def := range c.cfg.Jobs {
			c.jobs[def.Key] = catalogued{def: def}
		}
	}
	if added != nil && !reflect.DeepEqual(c.jobs[key].added, added) {
		def, err := c.cfg.CompileJob(added)
		if err != nil {
			return nil
		}
		c.jobs[key] = catalogued{def, added}
	}
	return c.jobs[key].def
}

// dataOf returns the config's own values where it can, since runners remember data by its address.
func dataOf(job *config.Job, label string, sent *data.Value) (own, merged *data.Value) {
	for _, t := range job.Triggers {
		if sent != nil && t.Label() == label && sameData(t.Own, sent) {
			return t.Own, t.Data
		}
	}
	for _, cause := range job.RequestTriggers() {
		if sent != nil && cause.Label == label && sameData(cause.Own, sent) {
			return cause.Own, cause.Data
		}
	}
	return sent, data.Merge(job.Data, sent)
}

// sameData compares as JSON, which leaves out the positions.
func sameData(a, b *data.Value) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
