package secret

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFile = 1 << 20
	// timestampResolution is how far apart two writes can be and still leave a file with
	// the same modification time, on the coarsest file systems.
	timestampResolution = 2 * time.Second
)

// readFile returns a file's text, without its final newline.
func readFile(path string) (string, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	content, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxFile {
		return "", fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	text, hadNewline := strings.CutSuffix(string(content), "\n")
	if hadNewline {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, err
}

// watchedFile is a file that the config refers to.
type watchedFile struct {
	source
	seen atomic.Pointer[stamp]
}

// stamp is a file's metadata just before it was read.
type stamp struct {
	info os.FileInfo
	// reliable is set if any later write must change the modification time.
	reliable bool
}

// readIfChanged returns a nil stamp if the file is unchanged or unreadable.
func (f *watchedFile) readIfChanged(read func(string) (string, error)) (string, *stamp) {
	info, err := os.Stat(f.name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return "", nil
	}
	if old := f.seen.Load(); old != nil && old.reliable &&
		os.SameFile(old.info, info) && old.info.Size() == info.Size() && old.info.ModTime().Equal(info.ModTime()) {
		return "", nil
	}
	now := &stamp{info: info, reliable: time.Since(info.ModTime()).Abs() > timestampResolution}
	value, err := read(f.name)
	if err != nil {
		return "", nil
	}
	return value, now
}
