package schedule

import "fmt"

// Exclusion says how a trigger applies its calendar. [Spec.Key] does not include this, so it is
// stored next to the key. It is zero for a trigger with no calendar.
type Exclusion struct {
	Zone string `json:"zone"`
	// Move is -1 if excluded times move earlier, 1 if later, and 0 if they are dropped.
	Move int8 `json:"move,omitempty"`
}

// Exclusion returns how the trigger applies its calendar.
func (s *Spec) Exclusion() Exclusion {
	if s.calendar == nil {
		return Exclusion{}
	}
	return Exclusion{Zone: zoneKey(s.zone), Move: int8(s.onExcluded)}
}

// Excluding returns a copy of a Spec from [ParseKey], with the result of [Spec.Exclusion] restored.
func (s *Spec) Excluding(e Exclusion) (*Spec, error) {
	if s.calendar == nil {
		return s, nil
	}
	zone, err := ZoneNamed(e.Zone)
	if err != nil {
		return nil, fmt.Errorf("the zone of a trigger's calendar: %w", err)
	}
	restored := *s
	restored.zone = zone
	restored.onExcluded = direction(e.Move)
	return &restored, nil
}
