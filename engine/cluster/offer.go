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

// resolveOffer converts an offer to a Start. It looks up the offer's job and veto listeners in the config
// revision that the leader used for the offer. It returns false if the node lacks that revision or any of those jobs.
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

// job returns the config's job with the given key. If spec is set, the job was added at run time, and is compiled
// from spec instead. The result is nil if the job is unknown or does not compile.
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

// dataOf returns a run's trigger data, and that data merged with the job's data. If the trigger's data in the
// config equals the data that the leader sent, dataOf returns the config's pointers, because the worker uses the
// pointer as a cache key.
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

// sameData reports whether two values are equal. It compares their JSON, so it ignores their positions in the source file.
func sameData(a, b *data.Value) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
