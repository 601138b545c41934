package schedule

// Moving reports whether excluded times are moved to another day, not dropped.
func (s *Spec) Moving() bool { return s.onExcluded != skip }
