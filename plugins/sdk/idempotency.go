package sdk

import (
	"crypto/sha256"
	"fmt"
)

// IdempotencyKey is the key to give a server that drops repeated requests. It is ID,
// which all attempts share. Each call of a veto listener has a key of its own, so that
// the server does not confuse it with the job's request or with another call.
func (r *Run) IdempotencyKey() string {
	if !r.Veto {
		return r.ID
	}
	// The event includes the time of the call. A vetoed file is checked again under
	// the same ID, and must not get the earlier answer.
	digest := sha256.Sum256(append([]byte(r.Listener), r.Event...))
	return fmt.Sprintf("%s-veto-%x", r.ID, digest[:8])
}
