package proc

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// limitInterval is how often a command that has a memory limit is sampled. Any other
	// command is at least that old at its first scan, so that short commands cause none.
	limitInterval = 250 * time.Millisecond
	// usageInterval is how often other commands are sampled.
	usageInterval = time.Second
	// firstEarlySample is a command's age at its first sample. Until the scans begin, samples
	// follow at doubling intervals. They need no scan, but they miss orphans.
	firstEarlySample = 10 * time.Millisecond
)

// Usage is what a command's processes have used.
type Usage struct {
	CPU time.Duration
	// PeakMemory is the most resident memory at one time, in bytes. It is 0 if the command ended before it was measured.
	PeakMemory int64
}

// Sampler measures running commands. One scan of the processes serves all of them.
// The zero value is ready to use.
type Sampler struct {
	mu     sync.Mutex
	meters map[Group]*Meter
	// running is true while the goroutine that takes the samples exists.
	running bool
	// inherited is a result of inheritedPeak, which never decreases.
	inherited atomic.Int64
}

// Meter measures one command: the processes in its session, and their descendants.
type Meter struct {
	sampler  *Sampler
	leader   Group
	limit    int64
	exceeded func(used int64)

	// Sampler.mu guards these.
	dueAt   time.Time
	sampled Usage
	// processPeak is the highest peak that the kernel has reported for a single process.
	processPeak int64
	// early is the timer of the next early sample. It is nil after Stop.
	early *time.Timer
}

// Start measures the command that leads a session, until Stop is called. If limit is
// positive, exceeded is called for each sample that finds more memory than that in use.
func (s *Sampler) Start(leader Group, limit int64, exceeded func(used int64)) *Meter {
	m := &Meter{sampler: s, leader: leader, limit: limit, exceeded: exceeded}
	if limit == 0 {
		m.dueAt = time.Now().Add(limitInterval)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.meters == nil {
		s.meters = map[Group]*Meter{}
	}
	s.meters[leader] = m
	m.scheduleEarlyLocked(firstEarlySample)
	if !s.running {
		s.running = true
		go s.run()
	}
	return m
}

// Stop returns the command's usage. state is that of its first process, and may be nil.
func (m *Meter) Stop(state *os.ProcessState) Usage {
	s := m.sampler
	s.mu.Lock()
	usage := m.sampled
	usage.PeakMemory = max(usage.PeakMemory, m.processPeak)
	m.early.Stop()
	m.early = nil
	if s.meters[m.leader] == m { // The kernel may have given the id to another command.
		delete(s.meters, m.leader)
	}
	s.mu.Unlock()
	if state == nil {
		return usage
	}
	// The kernel's figures have no gaps, but they leave out the processes that nobody
	// waited for, and the peak is that of the largest single process.
	usage.CPU = max(usage.CPU, state.UserTime()+state.SystemTime())
	if peak := peakAtExit(state); peak > usage.PeakMemory && !s.mayBeInherited(peak) {
		usage.PeakMemory = peak
	}
	return usage
}

// mayBeInherited reports whether the kernel's peak for a command may be this process's memory, and not the command's.
func (s *Sampler) mayBeInherited(peak int64) bool {
	if peak <= s.inherited.Load() {
		return true
	}
	current := inheritedPeak()
	s.inherited.Store(current)
	return peak <= current
}

func (m *Meter) scheduleEarlyLocked(delay time.Duration) {
	m.early = time.AfterFunc(delay, func() {
		m.sample(withDescendants(int(m.leader)))
		m.sampler.mu.Lock()
		defer m.sampler.mu.Unlock()
		if m.early != nil && 2*delay < limitInterval {
			m.scheduleEarlyLocked(2 * delay)
		}
	})
}

func (s *Sampler) run() {
	for {
		time.Sleep(limitInterval)
		due, anyLeft := s.takeDue(time.Now())
		if !anyLeft {
			return
		}
		if len(due) == 0 {
			continue
		}
		for meter, members := range scan().byMeter(due) {
			meter.sample(members)
		}
	}
}

// takeDue returns the meters to sample now. If no meters are left, the caller must stop.
func (s *Sampler) takeDue(now time.Time) (due map[Group]*Meter, anyLeft bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	due = maps.Clone(s.meters)
	maps.DeleteFunc(due, func(_ Group, m *Meter) bool { return m.dueAt.After(now) })
	for _, m := range due {
		if m.limit == 0 {
			// Rounding makes the commands share scans.
			m.dueAt = now.Truncate(usageInterval).Add(usageInterval)
		}
	}
	s.running = len(s.meters) > 0
	return due, s.running
}

// byMeter returns the processes that belong to each meter's command.
func (ps Processes) byMeter(meters map[Group]*Meter) map[*Meter]Processes {
	members := map[*Meter]Processes{}
	children := map[int]Processes{}
	for _, p := range ps {
		if meter := meters[p.session]; meter != nil {
			members[meter] = append(members[meter], p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for meter, list := range members {
		for i := 0; i < len(list); i++ {
			list = append(list, children[list[i].pid]...)
		}
		members[meter] = list
	}
	return members
}

func (m *Meter) sample(members Processes) {
	if len(members) == 0 {
		return
	}
	// A process's own peak includes the time between samples.
	largest := slices.MaxFunc(members, func(a, b Process) int { return cmp.Compare(a.resident, b.resident) })
	processPeak := peakSoFar(largest.pid)
	var now Usage
	for _, p := range members {
		now.CPU += p.cpu
		now.PeakMemory += p.resident
	}
	s := m.sampler
	s.mu.Lock()
	peak := m.sampled.PeakMemory
	s.mu.Unlock()
	// The sum counts shared pages once for each process. The exact figure is slower to
	// read, and it is never higher, so it is needed only if the sum is a new peak.
	if len(members) > 1 && now.PeakMemory > peak {
		now.PeakMemory = members.memory()
	}
	s.mu.Lock()
	m.processPeak = max(m.processPeak, processPeak)
	m.sampled.CPU = max(m.sampled.CPU, now.CPU)
	m.sampled.PeakMemory = max(m.sampled.PeakMemory, now.PeakMemory)
	s.mu.Unlock()
	if m.limit > 0 && now.PeakMemory > m.limit {
		m.exceeded(now.PeakMemory)
	}
}

// memory returns the resident memory of the processes, with each shared page counted once.
func (ps Processes) memory() (bytes int64) {
	byPID := make(map[int]Process, len(ps))
	for _, p := range ps {
		byPID[p.pid] = p
	}
	for _, p := range ps {
		// Between vfork and exec, the kernel reports all the parent's memory for the child too.
		parent := byPID[p.parent]
		if !p.forked || p.virtual != parent.virtual || p.resident != parent.resident {
			bytes += proportionalMemory(p)
		}
	}
	return bytes
}
