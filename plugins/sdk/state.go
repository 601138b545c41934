package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/sidereal-scheduler/sidereal/plugins/internal/state"
)

// State is a JSON object of up to 1 MiB that a job keeps from one run to the
// next, and across restarts. What a run saves is committed with its success, or
// not at all. The zero State is the empty object, which is how a job starts.
type State struct {
	mu     sync.Mutex
	object []byte
	saved  bool
}

// Load decodes the state into value, a pointer to a struct or a map, as
// json.Unmarshal does. Fields that the state lacks are left alone, so they can
// hold defaults.
func (s *State) Load(value any) error {
	s.mu.Lock()
	object := state.OrEmpty(s.object)
	s.mu.Unlock()
	if err := json.Unmarshal(object, value); err != nil {
		return fmt.Errorf("load the job's state: %w", err)
	}
	return nil
}

// Save replaces the whole state with value, which must encode as a JSON object.
// If it fails, the state stays as it was.
func (s *State) Save(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("save the job's state: %w", err)
	}
	object, err := state.Compact(text.Bytes())
	if err != nil {
		return fmt.Errorf("save the job's state: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.object, s.saved = object, true
	return nil
}

// changes returns what was last saved, if anything was.
func (s *State) changes() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.saved {
		return nil
	}
	return s.object
}
