package sqlite

import (
	"errors"
	"fmt"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// maxBuffered bounds the memory that a large commit uses.
const maxBuffered = 256 << 10

// bufferingVFS registers a VFS that wraps each write-ahead log in a bufferedLog, and returns its name.
var bufferingVFS = sync.OnceValue(func() string {
	const name = "sidereal"
	vfs.Register(name, bufferedLogVFS{vfs.Find("os").(vfs.VFSFilename)})
	return name
})

type bufferedLogVFS struct{ vfs.VFSFilename }

func (o bufferedLogVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := o.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &bufferedLog{File: file}
	}
	return file, opened, err
}

// bufferedLog combines a commit's writes into one system call, where SQLite makes two for each page. That
// saves about a sixth of the CPU time of a small commit.
//
// Other connections are not affected, because a commit becomes visible only after its sync. A commit that
// resets the log syncs the header first, which ends the buffering for that commit.
type bufferedLog struct {
	vfs.File
	buffering bool
	// pending is the buffered data, which belongs at offset.
	pending []byte
	offset  int64
}

// logOf returns a connection's log. The connection must use bufferingVFS, and must have read the database in WAL mode.
func logOf(c *conn) *bufferedLog {
	file, err := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	c.setErr(err)
	log, ok := file.(*bufferedLog)
	if !ok {
		c.setErr(fmt.Errorf("its write-ahead log is a %T", file))
	}
	return log
}

// bufferDuring buffers what commit writes, until it syncs. If commit fails, the buffer is discarded,
// because another connection may write to that part of the log next.
func (f *bufferedLog) bufferDuring(commit func() error) error {
	f.buffering = true
	err := commit()
	if err == nil && len(f.pending) > 0 {
		err = errors.New("a commit was not synced")
	}
	f.buffering = false
	f.pending = f.pending[:0]
	return err
}

func (f *bufferedLog) WriteAt(p []byte, offset int64) (int, error) {
	if !f.buffering {
		return f.File.WriteAt(p, offset)
	}
	if offset != f.offset+int64(len(f.pending)) || len(f.pending) >= maxBuffered {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.offset = offset
	}
	f.pending = append(f.pending, p...)
	return len(p), nil
}

func (f *bufferedLog) flush() (err error) {
	if len(f.pending) > 0 {
		_, err = f.File.WriteAt(f.pending, f.offset)
		f.pending = f.pending[:0]
	}
	return err
}

func (f *bufferedLog) Sync(flags vfs.SyncFlag) error {
	f.buffering = false
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *bufferedLog) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *bufferedLog) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *bufferedLog) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}
