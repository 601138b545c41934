package pluginhost

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"sync"
)

// pinnedCopy is a plugin's copy, held open so that it can be written again
// after another program has deleted, moved or replaced it.
type pinnedCopy struct {
	path string
	// original is the drop-in, which may have changed or gone since.
	original string
	seed     maphash.Seed
	digest   uint64

	mu   sync.Mutex
	file *os.File
	info os.FileInfo
}

func pinCopy(p program, original string, seed maphash.Seed) (*pinnedCopy, error) {
	c := &pinnedCopy{path: p.path, original: original, seed: seed, digest: p.digest}
	return c, c.open()
}

func (c *pinnedCopy) open() error {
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

func (c *pinnedCopy) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.file.Close()
}

// restore writes the copy again if it has changed.
func (c *pinnedCopy) restore() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, err := os.Stat(c.path)
	if err == nil && os.SameFile(found, c.info) && found.Size() == c.info.Size() && found.ModTime().Equal(c.info.ModTime()) {
		return nil
	}
	if c.writeFrom(c.file) == nil {
		return nil
	}
	// A copy that was overwritten in place has lost its content.
	original, err := os.Open(c.original)
	if err != nil {
		return err
	}
	defer original.Close()
	return c.writeFrom(original)
}

func (c *pinnedCopy) writeFrom(source *os.File) error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	_ = os.Remove(c.path) // If it stays, the write fails and says so.
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	if err := writeCopy(c.path, io.TeeReader(io.NewSectionReader(source, 0, c.info.Size()), &hash)); err != nil {
		return err
	}
	if hash.Sum64() != c.digest {
		return errors.New("the plugin's file has changed too; install it again")
	}
	return c.open()
}

// restoreFiles makes sure that the Host's folder and the program's copy are there for a start.
func restoreFiles(copyDir string, p program) error {
	if err := os.MkdirAll(copyDir, 0o700); err != nil {
		return passing{fmt.Errorf("make a folder for its socket: %w", err)}
	}
	if p.pinned == nil {
		return nil
	}
	if err := p.pinned.restore(); err != nil {
		return passing{fmt.Errorf("its copy in %s was deleted or changed, and cannot be restored: %w", copyDir, err)}
	}
	return nil
}
