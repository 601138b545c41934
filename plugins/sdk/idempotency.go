package sdk

import (
	"crypto/sha256"
	"fmt"
)

// IdempotencyKey is the key to give a server that drops repeated requests. It
// is ID, which all attempts share. Each question to a veto listener has a key of
// its own, so that it is not taken for the job's request, or for another question.
func (r *Run) IdempotencyKey() string {
	if !r.Veto {
		return r.ID
	}
	// The event has the time of the question. A vetoed file is asked about again
	// under the same ID, and must not get a replay of the earlier answer.
	question := sha256.Sum256(append([]byte(r.Listener), r.Event...))
	return fmt.Sprintf("%s-veto-%x", r.ID, question[:8])
}
