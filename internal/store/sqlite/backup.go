package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup writes a consistent snapshot of a store to a new file that only its owner can read, and marks
// that file as restored. An engine may be running on the store. If the file exists, the error is [fs.ErrExist].
func Backup(ctx context.Context, from, to string) error {
	h, err := OpenHistory(ctx, from)
	if err != nil {
		return err
	}
	defer h.Close()
	if err := h.backUp(ctx, to); err != nil {
		return fmt.Errorf("back up to %s: %w", to, err)
	}
	return nil
}

func (h *History) backUp(ctx context.Context, to string) error {
	to, err := filepath.Abs(to)
	if err != nil {
		return err
	}
	// If another database had left a log under that name, SQLite would apply it to the backup.
	for _, path := range []string{to, to + "-wal"} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w; choose another name", filepath.Base(path), fs.ErrExist)
		}
	}
	partial, err := os.CreateTemp(filepath.Dir(to), ".sidereal-backup-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	err = h.read(ctx, func(c *conn) { c.query(`VACUUM INTO ?`).Text(partial.Name()).exec() })
	if err == nil {
		err = markBackup(ctx, partial.Name())
	}
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return renameExclusive(partial.Name(), to)
}

// markBackup marks a backup as restored. It does not turn on WAL mode, so the backup stays a single file.
func markBackup(ctx context.Context, path string) error {
	c, err := connect(ctx, path, "mode=rw")
	if err != nil {
		return err
	}
	c.markRestored()
	return errors.Join(c.err, c.close())
}

// renameExclusive renames a file durably. It fails if the new name is taken.
func renameExclusive(from, to string) error {
	placeholder, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	if err := errors.Join(placeholder.Close(), os.Rename(from, to)); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	return syncFolder(filepath.Dir(to))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
