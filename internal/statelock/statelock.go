// Package statelock keeps a second engine out of a state folder, even after the
// folder has been deleted, moved or replaced.
//
// It takes two kinds of lock. An exclusive lock on a file in the folder decides
// between engines that start together. Locks on the folder's ancestors reserve
// its path, and remain if the file is deleted. The kernel releases both when the process ends.
package statelock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// FileName is the name of the lock file in the state folder.
const FileName = "sidereal.lock"

// HeldError says that another engine has locked the folder.
type HeldError struct {
	Dir string
	PID int
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("another engine (process %d) is already using the state folder %s", e.PID, e.Dir)
}

// Lock is the lock on one state folder. It is not safe for concurrent use.
type Lock struct {
	dir      string
	file     *os.File
	fileInfo os.FileInfo
	reserved reservations
}

// Acquire locks the folder at an absolute path, and creates it if it is missing.
// If another engine has the lock, the error is a [*HeldError].
func Acquire(dir string) (*Lock, error) {
	l := &Lock{dir: dir}
	if err := l.Renew(); err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// Holder returns the id of the process that has locked the folder, if any has.
// It creates nothing, and cannot make an engine's start fail.
func Holder(dir string) (pid int, held bool) {
	var none reservations
	return none.otherHolder(dir)
}

// Intact reports whether the folder's path still leads to the locked file.
func (l *Lock) Intact() bool {
	found, err := os.Stat(filepath.Join(l.dir, FileName))
	return err == nil && os.SameFile(found, l.fileInfo)
}

// Renew locks the folder that is now at the path, and creates it if it is missing.
// A folder that was locked earlier stays reserved for as long as it exists.
func (l *Lock) Renew() error {
	if l.Intact() {
		return nil
	}
	if pid, held := l.reserved.otherHolder(l.dir); held {
		return &HeldError{Dir: l.dir, PID: pid}
	}
	file, err := lockFile(l.dir)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return err
	}
	l.file.Close()
	l.file = file
	l.fileInfo = info
	l.reserved.reserve(l.dir)
	return nil
}

// Release unlocks the folder.
func (l *Lock) Release() {
	// Closing alone would leave the locks with a child that was forked and has not yet called exec.
	// The file is unlocked first, so that the folder is free once Holder says so.
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	l.file.Close()
	l.reserved.release()
}

func lockFile(dir string) (*os.File, error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, FileName), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		file.Close()
		content, _ := os.ReadFile(file.Name())
		pid, _ := strconv.Atoi(string(content))
		return nil, &HeldError{Dir: dir, PID: pid}
	}
	if err != nil {
		file.Close()
		return nil, &os.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	// The id is only for messages, so a full disk need not stop the start.
	_ = os.WriteFile(file.Name(), []byte(strconv.Itoa(os.Getpid())), 0o600)
	return file, nil
}

func makeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// An empty folder was created for this engine, perhaps as a volume with another owner.
	// A folder with files may be shared, so its mode is kept. The engine's own files are private.
	entries, _ := os.ReadDir(dir)
	if info, err := os.Stat(dir); err == nil && len(entries) == 0 && info.Mode()&os.ModeSticky == 0 {
		_ = os.Chmod(dir, 0o700)
	}
	return nil
}
