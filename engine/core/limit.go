package core

import "github.com/sidereal-scheduler/sidereal/engine/model"

const (
	// maxWaitingBytes bounds the memory of all backlog windows together. The inputs
	// of runs that wait for a retry have as much again.
	maxWaitingBytes = 16 << 20
	// The limit on one window moves between these, so that all windows fit in maxWaitingBytes.
	minWindowBytes = model.SmallInputs
	maxWindowBytes = 4 << 20
	// StepBytes is about how many bytes of records one step should read from the store, or rewrite.
	StepBytes = 8 << 20
)

// waitingMemory counts the memory of the records that wait to run.
type waitingMemory struct {
	// windowBytes is the sum of every backlog's bytes, and windowLimit what one may have.
	windowBytes, windowLimit int
	// windowBytesAfterTrim is what the last trim left. It is large if many jobs' first requests have large data.
	windowBytesAfterTrim int
	// retryBytes is the size of the inputs of the runs that wait for a retry.
	retryBytes int
	// overRetryLimit are the runs whose inputs are to be omitted at the end of the step.
	overRetryLimit []*run
}

// bytes is the memory that the window takes. Its first few records are part of the job's own cost.
func (b *backlog) bytes() int {
	return b.size + model.RecordOverhead*max(len(b.window)-smallPage, 0)
}

// setWindow replaces the backlog's window with one whose records' Size adds up to growth more.
func (s *State) setWindow(b *backlog, window []model.Run, growth int) {
	s.windowBytes -= b.bytes()
	b.window = window
	b.size += growth
	s.windowBytes += b.bytes()
}

// keepInputs counts the inputs of a run that has begun to wait, if there is room for them.
func (s *State) keepInputs(r *run) {
	size := model.InputsSize(r.detail.Inputs)
	if s.retryBytes+size > maxWaitingBytes {
		s.overRetryLimit = append(s.overRetryLimit, r)
		return
	}
	r.keptBytes = size
	s.retryBytes += size
}

// releaseInputs undoes keepInputs, for a run that no longer waits.
func (s *State) releaseInputs(r *run) {
	s.retryBytes -= r.keptBytes
	r.keptBytes = 0
}

// limitMemory drops what can be read from the store again. It comes last in a
// step, so all that it drops is committed before the next one.
func (s *State) limitMemory() {
	for _, r := range s.overRetryLimit {
		r.omitInputs()
	}
	s.overRetryLimit = nil
	switch {
	case s.windowBytes < maxWaitingBytes/8:
		s.windowLimit = min(2*s.windowLimit, maxWindowBytes)
		s.windowBytesAfterTrim = 0
	case s.windowBytes > max(maxWaitingBytes, 2*s.windowBytesAfterTrim):
		s.trimWindows()
	}
}

// trimWindows cuts the largest windows until half of maxWaitingBytes is free.
// So it visits every job only once for each several MiB that are queued or read.
func (s *State) trimWindows() {
	var large []*backlog
	for _, j := range s.jobs {
		if j.backlog != nil && j.backlog.bytes() > minWindowBytes {
			large = append(large, j.backlog)
		}
	}
	for s.windowLimit > minWindowBytes && bytesWithin(large, s.windowLimit) > maxWaitingBytes/2 {
		s.windowLimit /= 2
	}
	for _, b := range large {
		if b.bytes() > s.windowLimit {
			s.trimWindow(b)
		}
	}
	s.windowBytesAfterTrim = s.windowBytes
}

// bytesWithin returns what the windows would take if each were cut to limit.
func bytesWithin(backlogs []*backlog, limit int) (total int) {
	for _, b := range backlogs {
		total += min(b.bytes(), limit)
	}
	return total
}

// trimWindow keeps the front of the window. The first request always stays, since it gives the backlog's turn.
func (s *State) trimWindow(b *backlog) {
	var kept backlog
	for _, record := range b.window {
		if kept.size+record.Size() > s.windowLimit {
			record.OmitInputs()
		}
		kept.window = append(kept.window, record)
		kept.size += record.Size()
		if kept.bytes() >= s.windowLimit {
			break
		}
	}
	if len(kept.window) < len(b.window) {
		b.more = true
		b.edge = cursorOf(&kept.window[len(kept.window)-1])
		b.limit = max(len(kept.window), smallPage)
	}
	s.setWindow(b, kept.window, kept.size-b.size)
}

// mayRewrite reports whether this step has room to write the record, as one of
// many that are ended together. If not, the next step is due at once.
func (s *State) mayRewrite(record *model.Run) bool {
	if s.rewrittenBytes >= StepBytes {
		return false
	}
	s.rewrittenBytes += record.StoredSize()
	return true
}
