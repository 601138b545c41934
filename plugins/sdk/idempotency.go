package sdk

import (
	"crypto/sha256"
	"fmt"
)

// IdempotencyKey is the key to give a server that drops repeated requests. It
// is ID, which all attempts share. A veto listener has a key of its own, so
// that its request is not taken for the job's, or for another listener's.
func (r *Run) IdempotencyKey() string {
	if !r.Veto {
		return r.ID
	}
	// A listener's key may hold characters that a header cannot.
	listener := sha256.Sum256([]byte(r.Listener))
	return fmt.Sprintf("%s-veto-%x", r.ID, listener[:8])
}
