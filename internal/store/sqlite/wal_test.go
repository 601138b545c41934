package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3/vfs"
)

// spiedFile records the writes and syncs that reach a real log.
type spiedFile struct {
	vfs.File
	calls []string
	// failure, if set, is what writes return.
	failure error
}

func (f *spiedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.calls = append(f.calls, "write")
	if f.failure != nil {
		return 0, f.failure
	}
	return f.File.WriteAt(p, offset)
}

func (f *spiedFile) Sync(flags vfs.SyncFlag) error {
	f.calls = append(f.calls, "sync")
	return f.File.Sync(flags)
}

func spyOn(l *leader) *spiedFile {
	spy := &spiedFile{File: l.writer.log.File}
	l.writer.log.File = spy
	return spy
}

func TestACommitIsOneWriteAndThenASync(t *testing.T) {
	l := lead(t, newPath(t))
	spy := spyOn(l)
	must(t, l.add(10, 100))
	if want := []string{"write", "sync"}; !slices.Equal(spy.calls, want) {
		t.Errorf("the log got %v, want %v", spy.calls, want)
	}
	expectCount(t, l, 10)
}

func TestACommitOfAnySizeIsReadBack(t *testing.T) {
	// The last is too large for SQLite's cache, so pages reach the log before the commit.
	for _, size := range []int{maxBuffered - 8*pageSize, maxBuffered, 3 * maxBuffered, 20 << 20} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			l := lead(t, newPath(t))
			must(t, l.add(1, size))
			output, err := l.Output(t.Context(), l.last)
			must(t, err)
			if len(output) != size {
				t.Errorf("read %d bytes", len(output))
			}
			_, err = inspect(t.Context(), l.path, migrations, checkIntegrity)
			must(t, err)
		})
	}
}

func TestAFailedBufferedWriteFailsItsCommit(t *testing.T) {
	l := lead(t, newPath(t))
	spyOn(l).failure = errors.New("the disk is gone")
	if l.add(1, 0) == nil {
		t.Error("the commit succeeded")
	}
	expectCount(t, l, 0)
}

func TestTheBufferOfAFailedCommitIsDiscarded(t *testing.T) {
	l := lead(t, newPath(t))
	spy := spyOn(l)
	log := l.writer.log
	if log.bufferDuring(func() error { _, err := log.WriteAt([]byte("no sync follows"), 0); return err }) == nil {
		t.Error("a commit with no sync succeeded")
	}
	must(t, log.Sync(vfs.SYNC_FULL))
	if slices.Contains(spy.calls, "write") {
		t.Errorf("the log got %v", spy.calls)
	}
}
