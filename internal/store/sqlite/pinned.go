package sqlite

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// ErrFilesChanged is returned when another program has deleted, moved, replaced
// or emptied one of the store's files. Nothing was written. Call [Store.Recover].
var ErrFilesChanged = errors.New("its files were changed by another program")

// pinnedFile is one of a store's files, held open so that it stays readable after it is deleted.
type pinnedFile struct {
	*os.File
	info os.FileInfo
}

// pinnedFiles are the database, its write-ahead log, and the log's index.
type pinnedFiles struct{ database, log, index pinnedFile }

// pinFiles opens all three files. The writer creates them, so it must be open.
func pinFiles(path string) (*pinnedFiles, error) {
	// Symbolic links to folders are not resolved, so that changes notices when such a link is replaced.
	base := path
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 {
		base = resolve(path)
	}
	p := new(pinnedFiles)
	if err := errors.Join(p.database.open(path), p.log.open(base+"-wal"), p.index.open(base+"-shm")); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (f *pinnedFile) open(path string) (err error) {
	f.File, err = os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	f.info, err = f.Stat()
	return err
}

func (p *pinnedFiles) all() []*pinnedFile { return []*pinnedFile{&p.database, &p.log, &p.index} }

func (p *pinnedFiles) close() {
	for _, f := range p.all() {
		f.Close()
	}
}

// owns reports whether a file is one of the three.
func (p *pinnedFiles) owns(found os.FileInfo) bool {
	return os.SameFile(found, p.database.info) || os.SameFile(found, p.log.info) || os.SameFile(found, p.index.info)
}

// changes describes what other programs have done to the files. It is called
// before every transaction. The log and its index may be empty while no connection is open.
func (p *pinnedFiles) changes(connected bool) (found []string) {
	for _, f := range p.all() {
		var change string
		info, err := os.Stat(f.Name())
		switch {
		case err != nil && f.isDeleted():
			change = "was deleted"
		case err != nil:
			change = "was moved"
		case !os.SameFile(info, f.info):
			change = "was replaced"
		case f == &p.database && info.Size() == 0,
			f == &p.index && info.Size() == 0 && connected,
			f == &p.log && info.Size() == 0 && connected && p.logIsEmptied():
			change = "was emptied"
		case f == &p.database && p.isOverwritten():
			change = "was overwritten"
		default:
			continue
		}
		found = append(found, filepath.Base(f.Name())+" "+change)
	}
	return found
}

func (f *pinnedFile) isDeleted() bool {
	var stat syscall.Stat_t
	return syscall.Fstat(int(f.Fd()), &stat) == nil && stat.Nlink == 0
}

func (f *pinnedFile) size() int64 {
	info, err := f.Stat()
	if err != nil {
		return -1
	}
	return info.Size()
}

// logIsEmptied reports whether the log has lost commits. A checkpoint can also truncate the log, but then
// its index counts no frames.
func (p *pinnedFiles) logIsEmptied() bool {
	const frameCountOffset = 16
	var count [4]byte
	_, err := p.index.ReadAt(count[:], frameCountOffset)
	return err == nil && binary.NativeEndian.Uint32(count[:]) > 0 && p.log.size() == 0
}

// isOverwritten reports whether the database's header no longer says WAL mode, as happens when a backup is
// copied over it.
func (p *pinnedFiles) isOverwritten() bool {
	const (
		magic         = "SQLite format 3\x00"
		versionOffset = 18
		walVersion    = 2
	)
	var header [versionOffset + 1]byte
	n, _ := p.database.ReadAt(header[:], 0)
	return n > 0 && (string(header[:len(magic)]) != magic || header[versionOffset] != walVersion)
}
