package exec

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

// account is whom a command runs as. The zero one changes nothing.
type account struct {
	credential *syscall.Credential // Nil if that is who we are.
	name, home string
}

func (a account) variables() []string {
	if a.name == "" {
		return nil
	}
	return []string{"HOME=" + a.home, "USER=" + a.name, "LOGNAME=" + a.name}
}

// lookUpAccount reads USER or USER:GROUP. A user's number needs no entry in
// the password file if the group is given, as is common in containers.
func lookUpAccount(spec string) (account, error) {
	name, group, hasGroup := strings.Cut(spec, ":")
	var a account
	credential := new(syscall.Credential)
	uid, numbered := parseID(name)
	lookUp := user.Lookup
	if numbered {
		lookUp = user.LookupId
	}
	switch entry, err := lookUp(name); {
	case err == nil:
		credential.Uid, _ = parseID(entry.Uid)
		credential.Gid, _ = parseID(entry.Gid)
		credential.Groups = otherGroups(entry)
		a.name, a.home = entry.Username, entry.HomeDir
	case numbered && hasGroup:
		credential.Uid = uid
		a.name, a.home = name, "/"
	default:
		return a, fmt.Errorf("no user %q on this machine; add it, or give numbers as UID:GID", name)
	}
	if hasGroup {
		gid, ok := groupID(group)
		if !ok {
			return a, fmt.Errorf("no group %q on this machine; add it, or give its number", group)
		}
		credential.Gid = gid
	}
	if int(credential.Uid) != os.Geteuid() || int(credential.Gid) != os.Getegid() {
		a.credential = credential
	}
	return a, nil
}

func otherGroups(entry *user.User) []uint32 {
	ids, _ := entry.GroupIds() // Without them the command has fewer rights, never more.
	var groups []uint32
	for _, text := range ids {
		if id, ok := parseID(text); ok {
			groups = append(groups, id)
		}
	}
	return groups
}

func groupID(group string) (uint32, bool) {
	if id, ok := parseID(group); ok {
		return id, true
	}
	entry, err := user.LookupGroup(group)
	if err != nil {
		return 0, false
	}
	return parseID(entry.Gid)
}

// parseID also takes macOS's negative ids, which must not be read as root's 0.
func parseID(text string) (uint32, bool) {
	id, err := strconv.ParseInt(text, 10, 33)
	return uint32(id), err == nil
}
