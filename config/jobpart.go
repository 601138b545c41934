package config

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// jobPart is the result of parsing consecutive jobs of one file. Several configs may share it.
type jobPart struct {
	// line, lines and nodes are zero if the part is a whole file.
	line, lines, nodes int
	// jobs are as addJob left them, before linkJobs.
	jobs []*Job
	// secrets are the distinct env and file references of the jobs, in order.
	secrets []data.Ref
	// hasFindings is true if a job has a warning or a refusal. Such a part is not reused.
	hasFindings bool

	// The remaining fields record the checks whose result can change without an edit. isCurrent repeats them.

	dropIns map[string]bool
	// lacksPipefail is nil if no job depends on it.
	lacksPipefail *bool
	// datedTriggers have an end or a calendar, so their validity depends on the current time.
	datedTriggers []datedTrigger
}

// datedTrigger is what isCurrent needs of a trigger.
type datedTrigger struct {
	schedule    *schedule.Spec
	timesDigest digest
}

// buildPart parses the part's jobs, and adds them to the config.
func (p *parser) buildPart(text yamltree.Part) *jobPart {
	part := &jobPart{line: text.Line, lines: text.Lines, nodes: text.Nodes, dropIns: map[string]bool{}}
	p.part = part
	// summarise records no secrets or warnings for a cached value. The part must also record those of the values that it
	// shares with earlier parts, such as defaults.env.
	clear(p.summaries)
	first := len(p.cfg.Jobs)
	list := tableList[jobKeys, *jobKeys]{items: text.Items}
	list.each(p, "in a job", p.addJob)
	p.part = nil
	for _, job := range p.cfg.Jobs[first:] {
		part.jobs = append(part.jobs, job.copyIfLinked())
	}
	return part
}

// isCurrent reports whether the current time and the state of this machine would still give the part the same jobs.
func (p *parser) isCurrent(part *jobPart) bool {
	for plugin, found := range part.dropIns {
		if p.hasDropIn(plugin) != found {
			return false
		}
	}
	if part.lacksPipefail != nil && *part.lacksPipefail != lacksPipefail() {
		return false
	}
	return !slices.ContainsFunc(part.datedTriggers, func(t datedTrigger) bool {
		return t.schedule.AmbiguousEnd(p.cfg.readAt) != nil || t.schedule.Calendar() != nil && p.isFullyExcluded(t.schedule, t.timesDigest)
	})
}

// reusePart adds the jobs of an earlier parse to the config. Its errors have no details, because the Loader parses an
// invalid config again.
func (p *parser) reusePart(part *jobPart) {
	for _, job := range part.jobs {
		job = job.copyIfLinked()
		p.cfg.Jobs = append(p.cfg.Jobs, job)
		p.cfg.jobsByKey[job.Key] = job
		if len(p.cfg.jobsByKey) < len(p.cfg.Jobs) {
			p.report(job.Pos, "this job is already defined", "")
		}
		for _, key := range job.RenamedFrom {
			if _, taken := p.formerKeys[key]; taken {
				p.report(job.Pos, "this key is already in renamed_from", "")
			}
			p.formerKeys[key] = jobDefinition{job, job.Pos}
		}
	}
	for _, ref := range part.secrets {
		p.addSecret(ref)
	}
}

// copyIfLinked returns a copy of j if linkJobs modifies such a job, and otherwise j itself.
func (j *Job) copyIfLinked() *Job {
	if !j.hasRequestTriggers() {
		return j
	}
	return new(lineShift).job(j)
}

// movedTo returns the part as it would be if it started on the given line of its file.
func (part *jobPart) movedTo(file string, line int) *jobPart {
	if line == part.line {
		return part
	}
	shift := &lineShift{file: file, from: part.line, until: part.line + part.lines, by: line - part.line, values: map[*data.Value]*data.Value{}}
	moved := *part
	moved.line = line
	moved.jobs = mapSlice(part.jobs, shift.job)
	return &moved
}

// lineShift copies jobs, and moves their positions in a range of lines. Positions outside that range belong to the
// defaults. The zero value moves nothing.
type lineShift struct {
	file            string
	from, until, by int
	// values has the copy of each value, so that shared values stay shared.
	values map[*data.Value]*data.Value
}

func (s *lineShift) position(pos data.Position) data.Position {
	if line := int(pos.Line); line >= s.from && line < s.until && pos.File == s.file {
		pos.Line = int32(line + s.by)
	}
	return pos
}

func (s *lineShift) job(original *Job) *Job {
	j := *original
	j.Pos = s.position(j.Pos)
	j.PluginPos = s.position(j.PluginPos)
	j.Data = s.value(j.Data)
	j.Triggers = mapSlice(j.Triggers, s.trigger)
	if !j.hasTriggersInSettings() {
		return &j
	}
	j.JobSettings = new(*j.JobSettings)
	j.After = mapSlice(j.After, s.after)
	j.Watches = mapSlice(j.Watches, func(original *WatchTrigger) *WatchTrigger {
		watch := *original
		watch.RequestTrigger = s.requestTrigger(watch.RequestTrigger)
		return &watch
	})
	j.DataTriggers = mapSlice(j.DataTriggers, func(t DataTrigger) DataTrigger {
		t.Own = s.value(t.Own)
		return t
	})
	return &j
}

func (s *lineShift) trigger(original *Trigger) *Trigger {
	t := *original
	t.Pos = s.position(t.Pos)
	t.Own = s.value(t.Own)
	t.Data = s.value(t.Data)
	t.keyPositions = mapSlice(t.keyPositions, func(k keyPosition) keyPosition {
		k.pos = s.position(k.pos)
		return k
	})
	return &t
}

func (s *lineShift) after(original *AfterTrigger) *AfterTrigger {
	after := *original
	after.RequestTrigger = s.requestTrigger(after.RequestTrigger)
	after.Parents = mapSlice(after.Parents, func(parent Parent) Parent {
		parent.Pos = s.position(parent.Pos)
		return parent
	})
	return &after
}

func (s *lineShift) requestTrigger(t RequestTrigger) RequestTrigger {
	t.Pos = s.position(t.Pos)
	t.Own = s.value(t.Own)
	t.Data = s.value(t.Data)
	return t
}

// value returns v itself if none of its positions moves.
func (s *lineShift) value(v *data.Value) *data.Value {
	if v == nil || s.by == 0 {
		return v
	}
	if moved := s.values[v]; moved != nil {
		return moved
	}
	moved := *v
	moved.Pos = s.position(v.Pos)
	moved.Items = mapSlice(v.Items, s.value)
	moved.Fields = mapSlice(v.Fields, func(f data.Field) data.Field {
		return data.Field{Key: f.Key, Pos: s.position(f.Pos), Value: s.value(f.Value)}
	})
	s.values[v] = v
	if moved.Pos != v.Pos || !slices.Equal(moved.Items, v.Items) || !slices.Equal(moved.Fields, v.Fields) {
		s.values[v] = &moved
	}
	return s.values[v]
}

// mapSlice returns a copy of items with convert applied to each. The copy of nil is nil.
func mapSlice[T any](items []T, convert func(T) T) []T {
	converted := slices.Clone(items)
	for i, item := range converted {
		converted[i] = convert(item)
	}
	return converted
}
