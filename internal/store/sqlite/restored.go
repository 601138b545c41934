package sqlite

import (
	"context"
	"errors"
)

// MarkRestored sets [model.Ledger.Restored] in the store at a path. No engine may be running on it. The
// error is [ErrNoStore] if there is no store.
func MarkRestored(ctx context.Context, path string) error {
	s, err := OpenExisting(ctx, path)
	if err != nil {
		return err
	}
	err = s.transact(ctx, beginWrite, func(w *writer) {
		w.setErr(w.readInfo().Err())
		w.markRestored()
	})
	return errors.Join(err, s.Close())
}

func (c *conn) markRestored() {
	ledger := c.readLedger()
	ledger.Restored = true
	c.query(`UPDATE ledger SET document = ?`).JSON(&ledger).exec()
}
