package exec

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	// loginPath is the PATH of a command that runs as another user.
	loginPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// noGroup is the group that by convention owns nothing.
	noGroup = 65534
)

// account is the user that a command runs as. The zero value is the plugin's own user.
type account struct {
	credential *syscall.Credential // Nil for the plugin's own user.
	name, home string
}

// environment returns the variables that a command starts from. Another user
// gets none of ours, which may hold secrets, except the time zone and the locale.
func (a account) environment() []string {
	env := os.Environ()
	if a.name == "" {
		return env
	}
	if a.credential != nil && int(a.credential.Uid) != os.Geteuid() {
		env = slices.DeleteFunc(env, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return name != "TZ" && name != "LANG" && name != "LANGUAGE" && !slices.Contains(localeVariables(), name)
		})
		env = append(env, "PATH="+loginPath, "SHELL=/bin/sh")
	}
	return append(env, "HOME="+a.home, "USER="+a.name, "LOGNAME="+a.name)
}

// localeVariables are listed by name, because ssh users pass arbitrary values in other LC_* variables.
func localeVariables() []string {
	return []string{"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"}
}

// lookUpAccount reads USER or USER:GROUP. A number needs no entry in the user
// database, as is common in containers.
func lookUpAccount(ctx context.Context, spec string) (account, error) {
	if spec == "" {
		return account{}, errors.New("user is empty; give it an account, or remove it to run as the scheduler's user")
	}
	name, group, hasGroup := strings.Cut(spec, ":")
	a, err := lookUpUser(ctx, name)
	if err != nil {
		return account{}, err
	}
	if hasGroup {
		a.credential.Gid, err = groupID(ctx, group)
		if err != nil {
			return account{}, err
		}
	}
	if int(a.credential.Uid) == os.Geteuid() && int(a.credential.Gid) == os.Getegid() {
		a.credential = nil
	}
	return a, nil
}

func lookUpUser(ctx context.Context, name string) (account, error) {
	uid, numbered := parseID(name)
	entry, err := FindUser(ctx, name)
	switch {
	case err != nil:
		return account{}, fmt.Errorf("cannot look up the user %q: %w", name, err)
	case entry == nil && numbered:
		return unlistedUser(ctx, uid)
	case entry == nil:
		return account{}, fmt.Errorf("no user %q on this machine; add it, or give its number", name)
	}
	uid, validUID := parseID(entry.Uid)
	gid, validGID := parseID(entry.Gid)
	if !validUID || !validGID {
		return account{}, fmt.Errorf("the user %q has no valid ids in the user database; correct its entry, or give numbers as UID:GID", name)
	}
	credential := &syscall.Credential{Uid: uid, Gid: gid}
	credential.Groups, err = groupsOf(ctx, entry)
	if err != nil {
		return account{}, fmt.Errorf("cannot look up the groups of the user %q: %w", name, err)
	}
	return account{credential: credential, name: entry.Username, home: entry.HomeDir}, nil
}

// unlistedUser returns the account of a uid with no entry. Its group has the same
// number, unless such a group exists: the command must not get that group's rights.
func unlistedUser(ctx context.Context, uid uint32) (account, error) {
	name := strconv.FormatUint(uint64(uid), 10)
	credential := &syscall.Credential{Uid: uid, Gid: uid}
	group, err := findGroup(ctx, name)
	switch {
	case err != nil:
		return account{}, fmt.Errorf("cannot look up the group %s: %w", name, err)
	case int(uid) == os.Geteuid():
		credential.Gid = uint32(os.Getegid())
	case group != nil:
		credential.Gid = noGroup
	}
	return account{credential: credential, name: name, home: "/"}, nil
}

func groupID(ctx context.Context, group string) (uint32, error) {
	if id, ok := parseID(group); ok {
		return id, nil
	}
	entry, err := findGroup(ctx, group)
	if err != nil {
		return 0, fmt.Errorf("cannot look up the group %q: %w", group, err)
	}
	if entry != nil {
		if id, ok := parseID(entry.Gid); ok {
			return id, nil
		}
	}
	return 0, fmt.Errorf("no group %q on this machine; add it, or give its number", group)
}

// FindUser takes a name or a number, and returns nil if there is no such user.
// In a static binary, os/user reads only /etc/passwd, so getent is used for the other NSS sources.
func FindUser(ctx context.Context, key string) (*user.User, error) {
	lookUp := user.Lookup
	if _, numbered := parseID(key); numbered {
		lookUp = user.LookupId
	}
	if entry, err := lookUp(key); err == nil {
		return entry, nil
	}
	fields, err := getent(ctx, "passwd", key)
	if len(fields) < 7 {
		return nil, err
	}
	return &user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[len(fields)-2]}, nil
}

// findGroup is like FindUser.
func findGroup(ctx context.Context, key string) (*user.Group, error) {
	lookUp := user.LookupGroup
	if _, numbered := parseID(key); numbered {
		lookUp = user.LookupGroupId
	}
	if entry, err := lookUp(key); err == nil {
		return entry, nil
	}
	fields, err := getent(ctx, "group", key)
	if len(fields) < 3 {
		return nil, err
	}
	return &user.Group{Name: fields[0], Gid: fields[2]}, nil
}

// getent returns the fields of an entry, or nil if there is none. A machine
// with no getent, such as macOS or a bare image, has no NSS to ask.
func getent(ctx context.Context, database, key string) ([]string, error) {
	const notFoundStatus = 2
	if key == "" || key[0] == '-' {
		return nil, nil
	}
	out, err := exec.CommandContext(ctx, "getent", database, key).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == notFoundStatus || errors.Is(err, exec.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, toolError("getent", err)
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return strings.Split(line, ":"), nil
}

// groupsOf runs id, because a user in /etc/passwd may have groups from NSS too.
func groupsOf(ctx context.Context, entry *user.User) ([]uint32, error) {
	out, err := exec.CommandContext(ctx, "id", "-G", "--", entry.Username).Output()
	ids := strings.Fields(string(out))
	if errors.Is(err, exec.ErrNotFound) {
		ids, _ = entry.GroupIds() // Without them the command has fewer rights, never more.
	} else if err != nil {
		return nil, toolError("id", err)
	}
	var groups []uint32
	for _, text := range ids {
		if id, ok := parseID(text); ok {
			groups = append(groups, id)
		}
	}
	return groups, nil
}

// toolError does not wrap an exit status, because that would be mistaken for the command's.
func toolError(tool string, err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("%s failed (%s): %s", tool, exit.ProcessState, strings.TrimSpace(string(exit.Stderr)))
	}
	return err
}

// parseID also accepts macOS's negative ids, which must not be read as root's 0.
// To the kernel, -1 means "no change", so it is not a valid id.
func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseInt(text, 10, 33)
	return uint32(id), err == nil && id >= math.MinInt32 && uint32(id) != math.MaxUint32
}
