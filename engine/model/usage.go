package model

// Usage is what a run's commands have used. Stores keep it as JSON, and nodes send it in the same form.
type Usage struct {
	// CPUMillis is user and system time together.
	CPUMillis int64 `json:"cpu_ms,omitempty"`
	// PeakMemory is the most resident memory at one time, in bytes.
	PeakMemory int64 `json:"peak_memory,omitempty"`
}

// Plus returns the usage of two attempts together. Either may be nil, and neither is modified.
func (u *Usage) Plus(next *Usage) *Usage {
	switch {
	case u == nil:
		return next
	case next == nil:
		return u
	}
	return &Usage{CPUMillis: u.CPUMillis + next.CPUMillis, PeakMemory: max(u.PeakMemory, next.PeakMemory)}
}
