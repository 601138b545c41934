package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// ErrDataLost is returned by [Store.Recover] when a file's content was destroyed in place.
var ErrDataLost = errors.New("its data cannot be recovered")

// Recovery is what [Store.Recover] found and did.
type Recovery struct {
	// Changes say what had happened to each file, such as "sidereal.db was deleted".
	Changes []string
	// SetAside is the new path of another database that was in the store's place, if there was one.
	SetAside string
}

// FilesChanged reports whether the store needs [Store.Recover].
func (s *Store) FilesChanged() bool {
	s.writerLock <- struct{}{}
	defer func() { <-s.writerLock }()
	return !s.closed && len(s.fileChanges()) > 0
}

func (s *Store) fileChanges() []string { return s.files.changes(s.writer != nil) }

// Recover rebuilds the store at its path from the files that it holds open, if another program has changed
// them. The folder must exist, and the caller must hold its lock. After [ErrDataLost] the store is closed.
// After any other error, call Recover again.
func (s *Store) Recover(ctx context.Context) (Recovery, error) {
	s.writerLock <- struct{}{}
	defer func() { <-s.writerLock }()
	if s.closed {
		return Recovery{}, nil
	}
	r := Recovery{Changes: s.fileChanges()}
	if len(r.Changes) == 0 {
		return r, nil
	}
	resumeReads := s.pauseReads()
	defer resumeReads()
	err := s.recoverFiles(ctx, &r)
	if errors.Is(err, ErrDataLost) {
		s.closeAfterDataLoss(ctx)
		err = fmt.Errorf("%s, and %w; restore a backup, or start again with what is left", strings.Join(r.Changes, ", "), err)
	}
	return r, wrapError(s.path, err)
}

func (s *Store) recoverFiles(ctx context.Context, r *Recovery) error {
	target := resolve(s.path)
	partial := target + ".recovering"
	defer removeDatabase(partial)
	if err := s.copyTo(ctx, partial); err != nil {
		return err
	}
	var err error
	r.SetAside, err = s.setAsideOthers(target)
	if err != nil {
		return err
	}
	// A crash after the rename is safe: the old log has only changes that are already in the new file.
	if err := os.Rename(partial, target); err != nil {
		return err
	}
	if err := errors.Join(removeSideFiles(target), syncFolder(filepath.Dir(target))); err != nil {
		return err
	}
	w, err := newWriter(ctx, s.path)
	if err != nil {
		return err
	}
	files, err := pinFiles(s.path)
	if err != nil {
		return errors.Join(err, w.close())
	}
	s.markOldCopy()
	s.disconnect()
	s.writer = w
	s.files = files
	return nil
}

// SaveCopy writes the store to a new file in dir and closes it, for an engine that cannot
// use its folder any more. It returns the file's path, or "" if the store is still in place.
func (s *Store) SaveCopy(ctx context.Context, dir string) (string, error) {
	s.writerLock <- struct{}{}
	defer func() { <-s.writerLock }()
	if s.closed || len(s.fileChanges()) == 0 {
		return "", nil
	}
	path := datedName(filepath.Join(dir, filepath.Base(s.path)), "saved")
	if err := s.copyTo(ctx, path); err != nil {
		removeDatabase(path)
		return "", wrapError(s.path, err)
	}
	s.markOldCopy()
	s.disconnect()
	s.closed = true
	defer releaseSpace(path) // MarkRestored leaves a reserve file, which a saved copy does not need.
	return path, MarkRestored(ctx, path)
}

// copyTo writes all that has been committed to one new file.
func (s *Store) copyTo(ctx context.Context, path string) error {
	removeDatabase(path)
	if err := createFile(path); err != nil {
		return err
	}
	files := s.files
	if files.database.size() == 0 || files.isOverwritten() {
		return ErrDataLost
	}
	if files.index.size() == 0 {
		// The connections have the index mapped into memory, where reading past its
		// end is fatal. SQLite rebuilds an index of zeros from the log.
		const regionSize = 32 << 10
		const framesPerRegion = 4096
		regions := max(files.log.size(), longLogPages*pageSize)/pageSize/framesPerRegion + 2
		if err := files.index.Truncate(regions * regionSize); err != nil {
			return err
		}
	}
	if s.writer != nil && files.logIsEmptied() {
		return s.copyFromCache(path)
	}
	if err := errors.Join(copyFile(path, files.database.File), copyFile(path+"-wal", files.log.File)); err != nil {
		return err
	}
	w, err := newWriter(ctx, path)
	if err != nil {
		return err
	}
	w.keepSideFiles(false)
	_, _, err = w.db.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
	return errors.Join(err, w.close())
}

// copyFromCache copies a store whose log was emptied. That works if the
// writer's page cache still has every page that was in the log.
func (s *Store) copyFromCache(path string) error {
	err := s.writer.db.Exec(`VACUUM INTO ` + sqlite3.Quote(path))
	if errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.IOERR_SHORT_READ) {
		return ErrDataLost
	}
	return err
}

// setAsideOthers renames any database or log that another program has put at the store's path.
func (s *Store) setAsideOthers(target string) (newPath string, err error) {
	aside := datedName(target, "replaced")
	for _, suffix := range []string{"", "-wal"} {
		info, err := os.Lstat(target + suffix)
		if err != nil || s.files.owns(info) || info.Size() == 0 {
			continue
		}
		if err := os.Rename(target+suffix, aside+suffix); err != nil {
			return "", err
		}
		if suffix == "" {
			newPath = aside
		}
	}
	return newPath, nil
}

// markOldCopy marks a database that was moved away as restored. It is out of date
// from now on, and an engine that starts on it later must not repeat what has run since.
func (s *Store) markOldCopy() {
	if s.writer == nil || s.files.database.isDeleted() {
		return
	}
	s.writer.markRestored()
	s.writer.checkpoint()
}

// closeAfterDataLoss closes the store and removes its log. SQLite would otherwise apply the log to
// whatever the database file now holds.
func (s *Store) closeAfterDataLoss(ctx context.Context) {
	s.disconnect()
	s.closed = true
	_ = removeSideFiles(resolve(s.path))
	_ = MarkRestored(ctx, s.path) // It fails if no store is left.
}

// disconnect closes the old files. It skips the checkpoint on close, which would also delete the new log
// at the same path.
func (s *Store) disconnect() {
	if s.writer != nil {
		_, _ = s.writer.db.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
		_ = s.writer.close() // It has no open transaction, so an error loses nothing.
		s.writer = nil
	}
	s.files.close()
}

// pauseReads waits for the reads in progress, and closes the idle connections.
// Later reads wait until resume is called.
func (h *History) pauseReads() (resume func()) {
	for range cap(h.slots) {
		h.slots <- struct{}{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.idle {
		_ = c.close() // It has no open transaction, so an error loses nothing.
	}
	h.idle = nil
	return func() {
		for range cap(h.slots) {
			<-h.slots
		}
	}
}

func datedName(path, label string) string {
	return path + "." + label + "-" + time.Now().UTC().Format("20060102T150405.000Z")
}

func copyFile(path string, from *os.File) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.NewSectionReader(from, 0, math.MaxInt64))
	return errors.Join(err, file.Sync(), file.Close())
}

func removeSideFiles(path string) error {
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func removeDatabase(path string) {
	_ = os.Remove(path)
	_ = removeSideFiles(path)
}
