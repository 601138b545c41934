package importer

import (
	"context"
	"os"
	osexec "os/exec"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/exec"
)

// Machine describes the machine that the import runs on. A crontab does not say
// whether it has a user column, so the hints about that depend on the machine.
type Machine interface {
	// Home returns a user's home folder, and whether the user exists.
	Home(user string) (dir string, found bool)
	// HasPath reports whether a file or folder exists.
	HasPath(path string) bool
	// HasProgram reports whether a program is in PATH.
	HasProgram(name string) bool
}

// LocalMachine is the Machine of this process.
type LocalMachine struct{}

// Home implements Machine. It finds a user in the same way as a run does.
func (LocalMachine) Home(name string) (string, bool) {
	account, err := exec.FindUser(context.Background(), name)
	if err != nil || account == nil {
		return "", false
	}
	return account.HomeDir, true
}

// HasPath implements Machine. It assumes that a path exists if this user may not access it.
func (LocalMachine) HasPath(path string) bool {
	_, err := os.Stat(path)
	return !os.IsNotExist(err)
}

// HasProgram implements Machine.
func (LocalMachine) HasProgram(name string) bool {
	_, err := osexec.LookPath(name)
	return err == nil
}

// cachedMachine looks up each user and program only once. Looking up a user can start a process.
type cachedMachine struct {
	Machine
	homes    map[string]home
	programs map[string]bool
}

type home struct {
	dir   string
	found bool
}

func newCachedMachine(machine Machine) cachedMachine {
	return cachedMachine{machine, map[string]home{}, map[string]bool{}}
}

func (m cachedMachine) Home(user string) (string, bool) {
	h, cached := m.homes[user]
	if !cached {
		h.dir, h.found = m.Machine.Home(user)
		m.homes[user] = h
	}
	return h.dir, h.found
}

func (m cachedMachine) HasProgram(name string) bool {
	found, cached := m.programs[name]
	if !cached {
		found = m.Machine.HasProgram(name)
		m.programs[name] = found
	}
	return found
}
