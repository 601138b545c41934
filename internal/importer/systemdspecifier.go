package importer

import (
	"cmp"
	"path"
	"strconv"
	"strings"
)

// unknownInstance stands for the instance name in a job that was a template.
const unknownInstance = "INSTANCE"

var (
	specifier   = lazyRegexp(`%[%A-Za-z]`)
	escapedByte = lazyRegexp(`\\x[0-9a-fA-F]{2}`)
)

// expand replaces the specifiers, such as %i, in a part of a setting's value.
func (j *systemdJob) expand(u *unit, s *setting, text string) string {
	return specifier().ReplaceAllStringFunc(text, func(match string) string {
		value, known := u.name.specifier(match[1])
		if !known {
			value, known = j.managerSpecifier(u, match[1])
		}
		if !known {
			j.todo(j.out, s.line, "systemd replaces %s in %s, but its value is not known here; write the value in its place", match, s.shortKey())
			return match
		}
		if !j.addSize(s.line, len(value)) {
			return ""
		}
		return value
	})
}

// specifier returns the value of a specifier that depends only on the unit's name.
func (n unitName) specifier(letter byte) (value string, known bool) {
	prefix, instance, _ := strings.Cut(n.stem(), "@")
	if n.isTemplate() {
		instance = unknownInstance
	}
	last := prefix[strings.LastIndex(prefix, "-")+1:]
	switch letter {
	case '%':
		return "%", true
	case 'n':
		return string(n), true
	case 'N':
		return n.stem(), true
	case 'f':
		return path.Join("/", unescapeUnitName(cmp.Or(instance, prefix))), true
	case 'p', 'i', 'j':
		return map[byte]string{'p': prefix, 'i': instance, 'j': last}[letter], true
	case 'P', 'I', 'J':
		return unescapeUnitName(map[byte]string{'P': prefix, 'I': instance, 'J': last}[letter]), true
	}
	return "", false
}

func unescapeUnitName(name string) string {
	return escapedByte().ReplaceAllStringFunc(strings.ReplaceAll(name, "-", "/"), func(escaped string) string {
		value, _ := strconv.Unquote(`"` + escaped + `"`) // The pattern matches only valid escapes.
		return value
	})
}

// managerSpecifier returns the value of a specifier that depends on the service manager. The setting User does not change it.
func (j *systemdJob) managerSpecifier(u *unit, letter byte) (value string, known bool) {
	switch {
	case letter == 'T':
		value = "/tmp"
	case letter == 'V':
		value = "/var/tmp"
	case !j.isUserUnit:
		value = map[byte]string{
			'h': "/root", 'u': "root", 'U': "0", 'g': "root", 'G': "0",
			't': "/run", 'S': "/var/lib", 'C': "/var/cache", 'L': "/var/log", 'E': "/etc",
		}[letter]
	case letter == 'h':
		if home, _, inHome := strings.Cut(u.path, "/.config/systemd/user/"); inHome && path.IsAbs(home) {
			return home, true
		}
		return j.Machine.Home(j.User)
	}
	return value, value != ""
}
