package exec

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// fileSlots limits how many runs create or remove a state file at once. Each of
// them occupies a thread, and at the process limit no new thread can be created.
var fileSlots = make(chan struct{}, 4)

func takeFileSlot() (release func()) {
	fileSlots <- struct{}{}
	return func() { <-fileSlots }
}

// stateFile passes a job's state to a command and back. It is in a folder of its own,
// so that the command can write a new file and rename it.
type stateFile struct {
	path  string
	given command.State
	owner *syscall.Credential // Nil for the plugin's own user.
}

// newStateFile does not fail for lack of space if the job has no state, so that
// an alert about a full disk can run. The path is then unusable, and a command
// that tries to use it gets an error.
func newStateFile(run *sdk.Run, owner *syscall.Credential) (*stateFile, error) {
	given, err := command.LoadState(run)
	if err != nil {
		return nil, err
	}
	f := &stateFile{path: command.NoStateFile, given: given, owner: owner}
	err = f.write(run)
	if err == nil {
		return f, f.chown()
	}
	f.remove()
	if !given.IsEmpty() {
		return nil, err
	}
	run.Log.Warn("SIDEREAL_STATE_FILE cannot be used in this run", "error", err)
	return &stateFile{path: command.NoStateFile}, nil
}

func (f *stateFile) write(run *sdk.Run) error {
	defer takeFileSlot()()
	dir, err := run.MkdirTemp()
	if err != nil {
		return err
	}
	f.path = filepath.Join(dir, "state.json")
	return os.WriteFile(f.path, f.given, 0o600)
}

// chown gives the file to the command's user. If that fails, it removes the file.
func (f *stateFile) chown() error {
	if f.owner == nil {
		return nil
	}
	// The folder is changed last, so that its new owner cannot replace the file with a link first.
	for _, path := range []string{f.path, filepath.Dir(f.path)} {
		if err := os.Chown(path, int(f.owner.Uid), int(f.owner.Gid)); err != nil {
			f.remove()
			return err
		}
	}
	return nil
}

func (f *stateFile) save(run *sdk.Run) error {
	if f.path == command.NoStateFile {
		return nil
	}
	return f.given.Save(run, f.read)
}

// read accepts only a file that the command could have written, because the plugin may have more rights.
func (f *stateFile) read() ([]byte, error) {
	file, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, command.ErrStateNotRegular
	case f.owner != nil && info.Sys().(*syscall.Stat_t).Uid != f.owner.Uid:
		return nil, errors.New("it does not belong to the command's user")
	case info.Size() > command.MaxStateFile:
		return nil, command.ErrStateTooLarge
	}
	text := make([]byte, info.Size())
	_, err = io.ReadFull(file, text)
	return text, err
}

func (f *stateFile) remove() {
	if f.path == command.NoStateFile {
		return
	}
	defer takeFileSlot()()
	dir := filepath.Dir(f.path)
	// Two system calls are usually enough. Another user's folder needs RemoveAll, which does not follow links.
	if f.owner != nil || syscall.Unlink(f.path) != nil || syscall.Rmdir(dir) != nil {
		_ = os.RemoveAll(dir) // Anything left is removed when the plugin exits.
	}
}
