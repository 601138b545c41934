package schedule

import "fmt"

// Exclusion is how a trigger reads its calendar, which its key leaves out. It is
// stored beside the key, and is zero for a trigger with no calendar.
type Exclusion struct {
	Zone string `json:"zone"`
	// Move is -1 if excluded times move earlier, 1 if later, and 0 if they are dropped.
	Move int8 `json:"move,omitempty"`
}

// Exclusion returns how the trigger reads its calendar.
func (s *Spec) Exclusion() Exclusion {
	if s.calendar == nil {
		return Exclusion{}
	}
	return Exclusion{Zone: zoneKey(s.zone), Move: int8(s.onExcluded)}
}

// Excluding completes a Spec from [ParseKey] with what [Spec.Exclusion] gave.
func (s *Spec) Excluding(e Exclusion) (*Spec, error) {
	if s.calendar == nil {
		return s, nil
	}
	zone, err := ZoneNamed(e.Zone)
	if err != nil {
		return nil, fmt.Errorf("the zone of a trigger's calendar: %w", err)
	}
	whole := *s
	whole.zone, whole.onExcluded = zone, direction(e.Move)
	return &whole, nil
}
