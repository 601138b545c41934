package cluster

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/cluster/wire"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// resolveOffer looks up the jobs that an offer names, in the revision that it was made under.
// It returns false if the node does not have them.
func (n *Node) resolveOffer(offer *wire.Offer, revision int64) (model.Start, bool) {
	start := offer.Model()
	parsed := &n.current
	if parsed.number != revision {
		parsed = &n.previous
	}
	if parsed.number != revision || parsed.cfg == nil {
		return start, false
	}
	start.Job = parsed.job(offer.JobKey, offer.Added)
	if start.Job == nil {
		return start, false
	}
	for _, key := range offer.VetoKeys {
		veto := parsed.job(key, nil)
		if veto == nil {
			return start, false
		}
		start.Vetoes = append(start.Vetoes, veto)
	}
	start.Config = parsed.cfg
	start.TriggerData, start.Data = dataOf(start.Job, start.Trigger, start.TriggerData)
	return start, true
}

// parsedRevision is a revision as a node has parsed it.
type parsedRevision struct {
	number int64
	cfg    *config.Config
	// added has the jobs that were added at run time, by key. Each is compiled when it is first offered.
	added map[string]addedJob
}

type addedJob struct {
	spec     *config.JobSpec
	compiled *config.Job
}

// job returns the config's job, or the added one if spec is set. It returns nil if there is none.
func (r *parsedRevision) job(key string, spec *config.JobSpec) *config.Job {
	if spec == nil {
		return r.cfg.Job(key)
	}
	if cached := r.added[key]; reflect.DeepEqual(cached.spec, spec) {
		return cached.compiled
	}
	job, err := r.cfg.CompileJob(spec)
	if err != nil {
		return nil
	}
	r.added[key] = addedJob{spec, job}
	return job
}

// dataOf returns a run's trigger data, and that data merged with the job's. If the config has a
// value equal to the one that was sent, it returns the config's, because the worker caches by pointer.
func dataOf(job *config.Job, label string, sent *data.Value) (triggerData, merged *data.Value) {
	for _, t := range job.Triggers {
		if sent != nil && t.Label() == label && sameData(t.Own, sent) {
			return t.Own, t.Data
		}
	}
	for _, trigger := range job.RequestTriggers() {
		if sent != nil && trigger.Label == label && sameData(trigger.Own, sent) {
			return trigger.Own, trigger.Data
		}
	}
	return sent, data.Merge(job.Data, sent)
}

// sameData compares as JSON, which leaves out the positions in the source file.
func sameData(a, b *data.Value) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
