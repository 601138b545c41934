package config

import "github.com/sidereal-scheduler/sidereal/config/data"

// DataTrigger is a trigger of any kind that has its own data. It does different work from the
// job's other triggers, so its health is tracked separately.
type DataTrigger struct {
	Label string
	Own   *data.Value
	// Digest is the digest of Own.
	Digest uint64
}

// listDataTriggers sets job.DataTriggers. Every trigger must already have its label.
func (p *parser) listDataTriggers(job *Job) {
	add := func(label string, own *data.Value) {
		job.DataTriggers = append(job.DataTriggers, DataTrigger{Label: label, Own: own, Digest: p.summarise(own).digest.final()})
	}
	for _, t := range job.Triggers {
		if len(fieldsOf(t.Own)) > 0 && t.Schedule != nil {
			add(t.Label(), t.Own)
		}
	}
	for _, t := range job.RequestTriggers() {
		if len(fieldsOf(t.Own)) > 0 {
			add(t.Label, t.Own)
		}
	}
}

// TriggerChoices returns the labels of the triggers that a caller can run, if
// every trigger has its own data. The job's own data is then incomplete, so a
// request must use one of them. Otherwise it returns nil.
func (j *Job) TriggerChoices() (labels []string) {
	if len(j.DataTriggers) < len(j.Triggers)+len(j.After)+len(j.Watches) {
		return nil
	}
	// The watches come last, and cannot run without a file.
	for _, t := range j.DataTriggers[:len(j.Triggers)+len(j.After)] {
		labels = append(labels, t.Label)
	}
	return labels
}
