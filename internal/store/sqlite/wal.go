package sqlite

import (
	"errors"
	"fmt"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// maxGathered bounds the memory that a large commit takes.
const maxGathered = 256 << 10

// gatheringVFS names the system's VFS, but with each write-ahead log as a logFile.
var gatheringVFS = sync.OnceValue(func() string {
	const name = "sidereal"
	vfs.Register(name, logOpener{vfs.Find("os").(vfs.VFSFilename)})
	return name
})

type logOpener struct{ vfs.VFSFilename }

func (o logOpener) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := o.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &logFile{File: file}
	}
	return file, opened, err
}

// logFile makes one write of a commit's pages, where SQLite makes two for each.
// No other connection can tell, since a commit shows only after its sync. The
// commit that starts the log over syncs its header first, and so goes as it comes.
type logFile struct {
	vfs.File
	gathering bool
	// pending is to be written at offset.
	pending []byte
	offset  int64
}

// logOf returns the log of a connection that has read a store in WAL mode through gatheringVFS.
func logOf(c *conn) *logFile {
	file, err := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	c.check(err)
	log, ok := file.(*logFile)
	if !ok {
		c.check(fmt.Errorf("its write-ahead log is a %T", file))
	}
	return log
}

// gather holds back what commit writes, up to its sync. What a failed one leaves
// is dropped, since another connection may have that place in the log by then.
func (f *logFile) gather(commit func() error) error {
	f.gathering = true
	err := commit()
	if err == nil && len(f.pending) > 0 {
		err = errors.New("a commit was not synced")
	}
	f.gathering = false
	f.pending = f.pending[:0]
	return err
}

func (f *logFile) WriteAt(p []byte, offset int64) (int, error) {
	if !f.gathering {
		return f.File.WriteAt(p, offset)
	}
	if offset != f.offset+int64(len(f.pending)) || len(f.pending) >= maxGathered {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.offset = offset
	}
	f.pending = append(f.pending, p...)
	return len(p), nil
}

func (f *logFile) flush() (err error) {
	if len(f.pending) > 0 {
		_, err = f.File.WriteAt(f.pending, f.offset)
		f.pending = f.pending[:0]
	}
	return err
}

func (f *logFile) Sync(flags vfs.SyncFlag) error {
	f.gathering = false
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *logFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *logFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *logFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}
