package sqlite

import (
	"context"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	pageSize = 4096
	// checkpointPages is how long the log grows before it is copied to the file.
	// A commit that overwrites the log syncs twice as fast as one that extends it.
	checkpointPages = 1000
	// Each time that readers have made it overlongPages longer, commits wait readerPatience for them.
	overlongPages  = 4000
	readerPatience = 100 * time.Millisecond

	// writeOptions make a commit durable. Without fullfsync, macOS leaves it in the drive's cache.
	writeOptions = "mode=rw&_pragma=busy_timeout(5000)&_pragma=synchronous(full)&_pragma=fullfsync(on)"
)

// writer is the connection that writes.
type writer struct {
	*conn
	log *logFile
	// logAllocated is true once the log file has minLogBytes.
	logAllocated bool
	// trackedVersion is the data_version as of which the table changed is complete, or 0.
	trackedVersion int64
	// buffer is for one document at a time.
	buffer []byte
	// logPages is the length of the write-ahead log.
	logPages int
	// triedAt is logPages as of the last checkpoint, and waitedAt as of the last one that waited for readers.
	triedAt, waitedAt int
}

func newWriter(ctx context.Context, path string) (*writer, error) {
	c, err := connect(ctx, path, writeOptions+"&vfs="+gatheringVFS())
	if err != nil {
		return nil, err
	}
	w := &writer{conn: c}
	w.keepSideFiles(true)
	mode := w.query(`PRAGMA journal_mode = wal`).scanText()
	level := w.query(`PRAGMA synchronous`).scanInt()
	const synchronousFull = 2
	if mode != "wal" || level != synchronousFull {
		w.check(fmt.Errorf("commits would not be durable (journal_mode %s, synchronous %d); %s", mode, level, localDiskRemedy))
	}
	w.query(fmt.Sprintf(`PRAGMA journal_size_limit = %d`, overlongPages*pageSize)).exec()
	w.query(`PRAGMA cache_size = -16384`).exec() // In KiB.
	w.query(`PRAGMA temp_store = memory`).exec() // A container may have nowhere else.
	w.protectSideFiles(path)
	w.log = logOf(c)
	if w.err != nil {
		_ = w.close() // The first error is the one that says why.
		return nil, w.err
	}
	// The hook takes the place of SQLite's own checkpoints.
	w.db.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		if pages <= w.logPages {
			// The log has been reset.
			w.triedAt = 0
			w.waitedAt = 0
		}
		w.logPages = pages
		return nil
	})
	w.checkpoint() // On a full disk, the next commit fits only if it starts the log over.
	return w, nil
}

// keepSideFiles says whether the log and its index stay when the writer is closed.
// They do after a failure, so that the next writer uses the files that are pinned.
func (w *writer) keepSideFiles(keep bool) {
	_, err := w.db.FileControl("main", sqlite3.FCNTL_PERSIST_WAL, keep)
	w.check(err)
}

func (w *writer) logIsLong() bool { return w.logPages >= w.triedAt+checkpointPages }

// checkpoint copies the log to the file, so that the next commit starts it
// over. A reader in the log prevents that, so an overlong one waits a moment
// for them. A failure loses nothing: it is tried again once the log has grown as much again.
func (w *writer) checkpoint() {
	mode := sqlite3.CHECKPOINT_PASSIVE
	if w.triedAt > 0 && w.logPages >= w.waitedAt+overlongPages {
		mode = sqlite3.CHECKPOINT_RESTART
		w.waitedAt = w.logPages
	}
	w.triedAt = w.logPages
	w.check(w.db.BusyTimeout(readerPatience))
	_, _, _ = w.db.WALCheckpoint("main", mode)
	w.check(w.db.BusyTimeout(busyTimeout))
}
