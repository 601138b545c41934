package sqlite

import (
	"context"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	pageSize = 4096
	// checkpointPages is how much the log grows between checkpoints. A commit that overwrites the log
	// syncs twice as fast as one that extends it.
	checkpointPages = 1000
	// Readers can keep a checkpoint from resetting the log. Each time that it has grown by longLogPages, a
	// checkpoint waits up to readerWait for them.
	longLogPages = 4000
	readerWait   = 100 * time.Millisecond

	// writeOptions make a commit durable. Without fullfsync, macOS leaves it in the drive's cache.
	writeOptions = "mode=rw&_pragma=busy_timeout(5000)&_pragma=synchronous(full)&_pragma=fullfsync(on)"
)

// writer is the one connection that writes.
type writer struct {
	*conn
	log *bufferedLog
	// logAllocated is true once the log file has minLogBytes.
	logAllocated bool
	// trackedVersion is the data_version at which trackChanges was set up, or 0. If that version changes,
	// another connection has written, and the list of changes is incomplete.
	trackedVersion int64
	// logPages is the length of the write-ahead log.
	logPages int
	// pagesAtCheckpoint is logPages at the last checkpoint. pagesAtWait is logPages at the last checkpoint
	// that waited for readers.
	pagesAtCheckpoint, pagesAtWait int
}

func newWriter(ctx context.Context, path string) (*writer, error) {
	c, err := connect(ctx, path, writeOptions+"&vfs="+bufferingVFS())
	if err != nil {
		return nil, err
	}
	w := &writer{conn: c}
	w.keepSideFiles(true)
	mode := w.query(`PRAGMA journal_mode = wal`).scanText()
	level := w.query(`PRAGMA synchronous`).scanInt()
	const synchronousFull = 2
	if mode != "wal" || level != synchronousFull {
		w.setErr(fmt.Errorf("commits would not be durable (journal_mode %s, synchronous %d); %s", mode, level, localDiskRemedy))
	}
	w.query(fmt.Sprintf(`PRAGMA journal_size_limit = %d`, longLogPages*pageSize)).exec()
	w.query(`PRAGMA cache_size = -16384`).exec() // In KiB.
	w.query(`PRAGMA temp_store = memory`).exec() // A container may have no writable temporary folder.
	w.protectSideFiles(path)
	w.log = logOf(c)
	if w.err != nil {
		_ = w.close() // The earlier error is the one to report.
		return nil, w.err
	}
	// The hook replaces SQLite's automatic checkpoints.
	w.db.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		if pages <= w.logPages {
			// The log has been reset.
			w.pagesAtCheckpoint = 0
			w.pagesAtWait = 0
		}
		w.logPages = pages
		return nil
	})
	w.checkpoint() // On a full disk, the next commit fits only if it can reset the log.
	return w, nil
}

// keepSideFiles sets whether the log and its index remain when the writer closes. They must remain after a
// failure, so that the next writer uses the pinned files.
func (w *writer) keepSideFiles(keep bool) {
	_, err := w.db.FileControl("main", sqlite3.FCNTL_PERSIST_WAL, keep)
	w.setErr(err)
}

func (w *writer) needsCheckpoint() bool { return w.logPages >= w.pagesAtCheckpoint+checkpointPages }

// checkpoint copies the log into the database, so that the next commit can reset the log. A failure loses
// nothing, and the next attempt follows after another checkpointPages.
func (w *writer) checkpoint() {
	mode := sqlite3.CHECKPOINT_PASSIVE
	if w.pagesAtCheckpoint > 0 && w.logPages >= w.pagesAtWait+longLogPages {
		mode = sqlite3.CHECKPOINT_RESTART
		w.pagesAtWait = w.logPages
	}
	w.pagesAtCheckpoint = w.logPages
	w.setErr(w.db.BusyTimeout(readerWait))
	_, _, _ = w.db.WALCheckpoint("main", mode)
	w.setErr(w.db.BusyTimeout(busyTimeout))
}
