package core

import (
	"bytes"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// This file has the commands that a run sends while it is in progress.

// attemptOf returns the run whose current attempt has sent the command.
func (cs *commands) attemptOf(c *model.Command) (*run, error) {
	if c.Ticket != nil {
		if r := cs.runs.withTicket(*c.Ticket); r != nil && r.state != runCheckingVetoes {
			return r, nil
		}
	}
	return nil, model.Refuse(model.Conflict, "the scheduler has already recorded this attempt as ended")
}

// saveCheckpoint carries out DoCheckpoint.
func (cs *commands) saveCheckpoint(c *model.Command) error {
	r, err := cs.attemptOf(c)
	if err != nil {
		return err
	}
	j := r.job
	switch {
	case r.detail.Backfill:
		return nil
	case max(c.Ticket.StateVersion, r.detail.CheckpointVersion) != j.extra().StateVersion:
		return errStateConflict
	case bytes.Equal(c.State, j.extra().userState):
		return nil
	}
	j.editExtra().StateVersion++
	cs.saveUserState(j, c.State)
	// The version is stored with the run, because the node does not learn it if the reply is lost.
	r.detail.CheckpointVersion = j.extra().StateVersion
	cs.runs.save(r)
	return nil
}

// allowForCheckpoints makes the result's state follow from the attempt's latest checkpoint, so that the two do not
// conflict. It drops a state that the checkpoint has already saved.
func (r *run) allowForCheckpoints(result *model.Result) {
	j := r.job
	result.StateVersion = max(result.StateVersion, r.detail.CheckpointVersion)
	// If the version is current and the state differs, a database failover has lost the checkpoint.
	if result.StateCheckpointed && (result.StateVersion != j.extra().StateVersion || bytes.Equal(result.State, j.extra().userState)) {
		result.State = nil
	}
}

// saveProgress carries out DoReportProgress.
func (cs *commands) saveProgress(c *model.Command) error {
	r, err := cs.attemptOf(c)
	if err != nil {
		return err
	}
	r.detail.Progress = c.Progress
	cs.runs.save(r)
	return nil
}
