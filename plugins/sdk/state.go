package sdk

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/sidereal-scheduler/sidereal/internal/jobstate"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// State is a JSON object of up to 1 MiB that a job keeps from one run to the
// next, and across restarts. What a run saves is committed with its success, or
// not at all, unless the run uses [Run.Checkpoint]. The zero State is the empty object, which is how a job starts.
type State struct {
	given []byte
	saved atomic.Value // Of []byte.
}

// Load decodes the state into value, a pointer to a struct or a map, as
// json.Unmarshal does. Fields that the state lacks are left alone, so they can
// hold defaults.
func (s *State) Load(value any) error {
	object := s.changes()
	if object == nil {
		object = jobstate.OrEmpty(s.given)
	}
	if err := json.Unmarshal(object, value); err != nil {
		return fmt.Errorf("load the job's state: %w", err)
	}
	return nil
}

// Save replaces the whole state with value, which must encode as a JSON object.
// If it fails, the state stays as it was.
func (s *State) Save(value any) error {
	object, err := encodeState(value)
	if err != nil {
		return fmt.Errorf("save the job's state: %w", err)
	}
	s.saved.Store(object)
	return nil
}

// Checkpoint replaces the whole state with value, as [State.Save] does, and returns when the
// engine has committed it. The state is then kept whatever the run's outcome is, so a retry, a
// recovery after a crash, and the job's next run all load it. In a backfill, it changes only what
// this attempt loads.
//
// It also works after the run's context has ended, within the job's kill_grace. It waits up to
// 30 seconds for the store. It fails if the run has been given to another node, or if something
// else has changed the state. After a failure, the state may or may not have been saved.
// Do not call it from several goroutines at once.
func (r *Run) Checkpoint(value any) error {
	object, err := encodeState(value)
	if err == nil {
		err = r.sendCheckpoint(object)
	}
	if err != nil {
		return fmt.Errorf("save a checkpoint: %w", err)
	}
	r.State.saved.Store(object)
	return nil
}

func (r *Run) sendCheckpoint(state []byte) error {
	if r.conn != nil {
		call := &proto.Call{Kind: &proto.Call_Checkpoint{Checkpoint: &proto.Checkpoint{State: state}}}
		_, err := scheduler{r.conn}.call(r.conn.stream.Context(), call)
		return err
	}
	if recorder, ok := r.Scheduler.(testRecorder); ok {
		return recorder.RecordCheckpoint(state)
	}
	return nil
}

func encodeState(value any) ([]byte, error) {
	if text, ok := value.(json.RawMessage); ok {
		return jobstate.Compact(text) // Its errors are clearer than the encoder's.
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return jobstate.Compact(text.Bytes())
}

// changes returns what was last saved, if anything was.
func (s *State) changes() []byte {
	object, _ := s.saved.Load().([]byte)
	return object
}
