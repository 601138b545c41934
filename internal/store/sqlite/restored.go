package sqlite

import (
	"context"
	"errors"
)

// MarkRestored sets [core.Ledger.Restored] in the store at a path. No engine may
// be running on it. The error is [ErrNoStore] if there is none.
func MarkRestored(ctx context.Context, path string) error {
	s, err := OpenSource(ctx, path)
	if err != nil {
		return err
	}
	err = s.transact(ctx, writing, func(w *writer) {
		w.check(w.standing().Err())
		w.markRestored()
	})
	return errors.Join(err, s.Close())
}

func (c *conn) markRestored() {
	ledger := c.readLedger()
	ledger.Restored = true
	c.query(`UPDATE ledger SET document = ?`).JSON(&ledger).exec()
}
