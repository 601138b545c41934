package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
	"golang.org/x/sys/unix"
)

// Deleting rows writes to the log, so it needs disk space. Three rules let pruning work on a full disk:
//
//   - A transaction allocates its new pages in the database file before it commits.
//     A checkpoint therefore needs no space, and the log can always be reset.
//   - The log file is at least minLogBytes long, and it is not deleted when the disk fills up.
//   - Closing the store deletes the log, so a reserve file holds its space until the next start.
const (
	minLogBytes = 512 << 10
	// reserveBytes also covers the log's index and the other small files of a start.
	reserveBytes = minLogBytes + 256<<10
)

func reservePath(path string) string { return resolve(path) + "-reserve" }

// reserveSpace writes the reserve file, or as much of it as fits. The store works without it.
func reserveSpace(path string) {
	content := make([]byte, reserveBytes)
	rand.Read(content) // A file system may compress zeros.
	_ = os.WriteFile(reservePath(path), content, fileMode)
}

// releaseSpace deletes the reserve file, if there is one.
func releaseSpace(path string) { _ = os.Remove(reservePath(path)) }

// minDiskLimit keeps a small history from being pruned when other programs fill the disk.
const minDiskLimit = 1 << 20

// diskLimit returns half of the space that history could use: its current size, plus the free space on the
// disk and inside the file.
func (s *Store) diskLimit(ctx context.Context, size int64) (int64, error) {
	var stat unix.Statfs_t
	folder := filepath.Dir(resolve(s.path))
	if err := unix.Statfs(folder, &stat); err != nil {
		return 0, wrapError(s.path, &fs.PathError{Op: "statfs", Path: folder, Err: err})
	}
	if stat.Blocks == 0 {
		return math.MaxInt64, nil // Some FUSE file systems report no size.
	}
	var freePages int64
	err := s.transact(ctx, beginRead, func(w *writer) { freePages = w.query(`PRAGMA freelist_count`).scanInt() })
	usable := size + freePages*pageSize + availableBytes(&stat)
	return max(usable/2, minDiskLimit), err
}

// preallocateFor calls work in the open write transaction. It then extends the database file by the pages
// that work added.
func (w *writer) preallocateFor(work func(*writer)) {
	if !w.logAllocated && w.err == nil {
		// A shorter log may still be enough. If it is not, the commit fails.
		w.logAllocated = extend(w.log.File, 0, minLogBytes) == nil
	}
	before := w.query(`PRAGMA page_count`).scanInt()
	work(w)
	after := w.query(`PRAGMA page_count`).scanInt()
	if after <= before {
		return
	}
	pointer, err := w.db.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	w.setErr(err)
	file, ok := pointer.(vfs.File)
	if !ok {
		w.setErr(fmt.Errorf("its file is a %T", pointer))
		return
	}
	// This cannot conflict with a checkpoint on another connection, which writes only the pages that existed before.
	w.setErr(extend(file, before*pageSize, after*pageSize))
}

var zeros [64 << 10]byte

// extend appends zeros to a file until it has the given size. It writes nothing below the offset from.
func extend(file vfs.File, from, size int64) error {
	offset, err := file.Size()
	offset = max(offset, from)
	for err == nil && offset < size {
		var n int
		n, err = file.WriteAt(zeros[:min(size-offset, int64(len(zeros)))], offset)
		offset += int64(n)
	}
	if err != nil {
		// The VFS hides the error number. The usual cause is a full disk or a quota.
		return fmt.Errorf("%w (%w)", sqlite3.FULL, err)
	}
	return nil
}

// replaceWriter closes a writer that has failed. On a full disk it first opens
// the next one, since closing the last connection would delete the log.
func (s *Store) replaceWriter(ctx context.Context) {
	failed := s.writer
	s.writer = nil
	if errors.Is(failed.err, sqlite3.FULL) {
		_ = failed.db.Exec(`ROLLBACK`)       // SQLite may have rolled back already.
		s.writer, _ = newWriter(ctx, s.path) // After an error, the next transaction tries again.
	}
	_ = failed.close() // The earlier error is the one to report.
}
