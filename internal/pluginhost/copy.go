package pluginhost

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// errFileChanged means that the file changed while it was being loaded.
var errFileChanged = errors.New("it keeps changing; try again once it is written")

var digestSeed = maphash.MakeSeed()

// privateCopy is a copy of a drop-in plugin's executable. The host runs the copy, so
// that the original can be overwritten. The host keeps the copy open, so that it can
// restore the file if another program deletes or replaces it.
type privateCopy struct {
	path string
	// source identifies the original file in the plugin folder, which may since have been changed or deleted.
	source fswatch.Stamp
	// digest is a hash of the content. Its seed is random, so digests can be compared only within this process.
	digest uint64

	mu   sync.Mutex
	file *os.File
	info os.FileInfo
}

// copyDropIn copies a drop-in to a new folder under copyDir.
func copyDropIn(source fswatch.Stamp, copyDir string) (*privateCopy, error) {
	if err := checkMode(source); err != nil {
		return nil, err
	}
	c := &privateCopy{source: source}
	if err := c.create(copyDir); err != nil {
		return nil, transientError{fmt.Errorf("copy it to %s: %w", copyDir, err)}
	}
	return c, nil
}

func (c *privateCopy) create(copyDir string) error {
	source, err := os.OpenFile(c.source.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return errFileChanged
	}
	if err != nil {
		return err
	}
	defer source.Close()
	folder, err := os.MkdirTemp(copyDir, copyPrefix)
	if err != nil {
		return err
	}
	c.path = filepath.Join(folder, filepath.Base(c.source.Path))
	c.digest, err = c.write(source)
	if after, statErr := fswatch.Fstat(c.source.Path, int(source.Fd())); statErr != nil || after != c.source {
		err = errFileChanged
	}
	if err == nil {
		err = c.open()
	}
	if err != nil {
		c.remove()
	}
	return err
}

// write creates the copy's file, and returns the digest of its content.
func (c *privateCopy) write(source io.ReaderAt) (uint64, error) {
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return 0, err
	}
	var hash maphash.Hash // SHA-256 would take a quarter of the engine's start-up time.
	hash.SetSeed(digestSeed)
	_, err = io.Copy(io.MultiWriter(file, &hash), io.NewSectionReader(source, 0, c.source.Size))
	return hash.Sum64(), errors.Join(err, file.Close())
}

func (c *privateCopy) open() error {
	file, err := os.Open(c.path)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return err
	}
	c.file.Close()
	c.file = file
	c.info = info
	return nil
}

// restore writes the copy again if it was deleted or changed.
func (c *privateCopy) restore() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if fswatch.IsUnchanged(c.path, c.info) || c.restoreFrom(c.file) == nil {
		return nil
	}
	// If the copy was overwritten in place, the open file has the wrong content too. Try the original file.
	source, err := os.Open(c.source.Path)
	if err != nil {
		return err
	}
	defer source.Close()
	return c.restoreFrom(source)
}

func (c *privateCopy) restoreFrom(source *os.File) error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	_ = os.Remove(c.path) // If the file remains, write reports that.
	digest, err := c.write(source)
	if err != nil {
		return err
	}
	if digest != c.digest {
		return errors.New("the plugin's file has changed too; install it again")
	}
	return c.open()
}

// remove deletes the copy and its folder.
func (c *privateCopy) remove() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.file.Close()
	_ = os.RemoveAll(filepath.Dir(c.path))
}
