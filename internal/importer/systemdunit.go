package importer

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// unit is a systemd unit with its drop-in files. Each of its keys has the form Section.Key.
type unit struct {
	section
	name unitName
	// path is that of the unit's main file.
	path string
	// loaded is set on a file that is part of a job.
	loaded bool
}

// unitName is a name such as backup.timer, backup@db.timer, or the template backup@.timer.
type unitName string

func (n unitName) kind() string { return path.Ext(string(n)) }
func (n unitName) stem() string { return strings.TrimSuffix(string(n), n.kind()) }

func (n unitName) isTemplate() bool { return strings.HasSuffix(n.stem(), "@") }

// template returns the name of the template that n is an instance of, or else n.
func (n unitName) template() unitName {
	if prefix, _, found := strings.Cut(n.stem(), "@"); found {
		return unitName(prefix + "@" + n.kind())
	}
	return n
}

func (n unitName) instance() string {
	_, instance, _ := strings.Cut(n.stem(), "@")
	return instance
}

var (
	unitFileName = lazyRegexp(`^[^/]+\.(timer|service|target|socket|path|mount|automount|slice|swap)$`)
	// catHeader matches the line that systemctl cat prints before each file.
	catHeader  = lazyRegexp(`^# (/.+\.(?:timer|service|conf))$`)
	unitHeader = lazyRegexp(`^\[([\w -]+)\]$`)
	unitKey    = lazyRegexp(`^([\w.-]+)\s*=\s*(.*)$`)
)

// unitOf returns the unit that a file belongs to, or "" if the file has neither a unit's name nor a drop-in's.
func unitOf(file string) (name unitName, isDropIn bool) {
	base := path.Base(file)
	if path.Ext(base) == ".conf" {
		base = strings.TrimSuffix(path.Base(path.Dir(file)), ".d")
		isDropIn = true
	}
	if !unitFileName().MatchString(base) {
		return "", false
	}
	return unitName(base), isDropIn
}

// RelatedUnitFiles returns paths followed by the other files that systemd would read for them: the
// service that is named after each timer, and the drop-in files.
func RelatedUnitFiles(paths []string) []string {
	all := slices.Clone(paths)
	given := map[string]bool{}
	for _, file := range paths {
		given[filepath.Base(file)] = true
		given[filepath.Clean(file)] = true
	}
	for i := 0; i < len(all); i++ {
		name, isDropIn := unitOf(all[i])
		if name == "" || isDropIn {
			continue
		}
		folders := unitFolders(all[i])
		if service := findService(name, folders); service != "" && !given[filepath.Base(service)] {
			given[filepath.Base(service)] = true
			all = append(all, service)
		}
		for _, dropIn := range findDropIns(name, folders) {
			if !given[dropIn] {
				given[dropIn] = true
				all = append(all, dropIn)
			}
		}
	}
	return all
}

var packagedUnits = lazyRegexp(`^(/usr)?/lib/systemd/(system|user)$`)

// unitFolders returns the folders that may have files related to a unit file, the most important first.
func unitFolders(file string) []string {
	folders := []string{filepath.Dir(file)}
	if strings.HasSuffix(folders[0], ".wants") { // It has the links to the enabled units.
		folders[0] = filepath.Dir(folders[0])
	}
	if target, err := filepath.EvalSymlinks(file); err == nil && target != filepath.Clean(file) {
		folders = append(folders, filepath.Dir(target))
	}
	if found := packagedUnits().FindStringSubmatch(folders[0]); found != nil {
		folders = slices.Insert(folders, 0, "/etc/systemd/"+found[2])
	}
	return slices.Compact(folders)
}

func findService(timer unitName, folders []string) string {
	if timer.kind() != ".timer" {
		return ""
	}
	service := unitName(timer.stem() + ".service")
	for _, name := range []unitName{service, service.template()} {
		for _, folder := range folders {
			if _, err := os.Stat(filepath.Join(folder, string(name))); err == nil {
				return filepath.Join(folder, string(name))
			}
		}
	}
	return ""
}

func findDropIns(name unitName, folders []string) (found []string) {
	for _, folder := range folders {
		for _, owner := range slices.Compact([]unitName{name, name.template()}) {
			dir := filepath.Join(folder, string(owner)+".d")
			entries, _ := os.ReadDir(dir) // Most units have no such folder.
			for _, entry := range entries {
				if filepath.Ext(entry.Name()) == ".conf" {
					found = append(found, filepath.Join(dir, entry.Name()))
				}
			}
		}
	}
	return found
}

// unitFiles holds the parsed files of an import.
type unitFiles struct {
	*conversion
	// mains has the units without their drop-ins, in the order of their files.
	mains  []*unit
	byName map[unitName]*unit
	// dropIns has each unit's drop-ins by their file names.
	dropIns map[unitName]map[string]*unit
}

func (c *conversion) parseUnitFiles(files []File) *unitFiles {
	u := &unitFiles{conversion: c, byName: map[unitName]*unit{}, dropIns: map[unitName]map[string]*unit{}}
	offset := 0
	for _, file := range files {
		lines := strings.Split(c.decode(file), "\n")
		c.fileStarts = append(c.fileStarts, fileStart{file.Name, offset})
		if !c.addSize(offset+1, len(file.Content)) {
			break
		}
		if name, _ := unitOf(file.Name); name != "" {
			absolute, _ := filepath.Abs(file.Name) // The folder shows whether it is a user's unit.
			u.parseFile(cmp.Or(absolute, file.Name), offset, lines)
		} else {
			u.parseCatOutput(offset, lines)
		}
		offset += len(lines)
	}
	return u
}

// parseCatOutput parses the output of systemctl cat.
func (u *unitFiles) parseCatOutput(offset int, lines []string) {
	var starts []int
	for i, line := range lines {
		// A file can have a comment with its own path. systemctl prints an empty line before each path but the first.
		if catHeader().MatchString(line) && (i == 0 || strings.TrimSpace(lines[i-1]) == "") {
			if name, _ := unitOf(line[len("# "):]); name != "" && (len(starts) == 0 || lines[starts[len(starts)-1]] != line) {
				starts = append(starts, i)
			}
		}
	}
	if len(starts) == 0 || strings.TrimSpace(strings.Join(lines[:starts[0]], "")) != "" {
		u.reject(offset+1, "this is neither a unit file nor the output of systemctl cat", "give files that are named like backup.timer and backup.service")
		return
	}
	for i, start := range starts {
		end := len(lines)
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		u.parseFile(lines[start][len("# "):], offset+start, lines[start:end])
	}
}

func (u *unitFiles) parseFile(file string, offset int, lines []string) {
	name, isDropIn := unitOf(file)
	parsed := &unit{section: section{line: offset + 1}, name: name, path: file}
	u.parseLines(parsed, offset, lines)
	switch first := u.byName[name]; {
	case isDropIn:
		if u.dropIns[name] == nil {
			u.dropIns[name] = map[string]*unit{}
		}
		u.dropIns[name][path.Base(file)] = cmp.Or(u.dropIns[name][path.Base(file)], parsed)
	case first == nil:
		u.byName[name] = parsed
		u.mains = append(u.mains, parsed)
	case first.path != file:
		u.todo(&u.root, parsed.line, "%s is left out, because %s has the same name", file, first.path)
	}
}

func (u *unitFiles) parseLines(into *unit, offset int, lines []string) {
	sectionName := ""
	for i := 0; i < len(lines) && len(u.problems) < maxProblems; i++ {
		number := offset + i + 1
		if strings.TrimSpace(lines[i]) == "" || isUnitComment(lines[i]) {
			continue
		}
		line, more := joinContinued(lines[i:])
		i += more
		header := unitHeader().FindStringSubmatch(line)
		switch found := unitKey().FindStringSubmatch(line); {
		case u.rejectBinary(number, line):
		case header != nil:
			sectionName = header[1]
		case found == nil:
			u.reject(number, "this line is not a setting, a section header or a comment", "write Key=value, or start it with #")
		case sectionName == "":
			u.reject(number, "this setting is not in a section", "move it below a header such as [Timer] or [Service]")
		default:
			into.add(sectionName+"."+found[1], found[2], number)
		}
	}
}

func isUnitComment(line string) bool { return strings.IndexAny(strings.TrimSpace(line), "#;") == 0 }

// joinContinued returns the first line with the lines that continue it, and the number of those.
func joinContinued(lines []string) (joined string, more int) {
	var b strings.Builder
	for i, line := range lines {
		more = i
		if isUnitComment(line) {
			continue
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 0 {
			b.WriteString(line)
			break
		}
		b.WriteString(line[:len(line)-1] + " ")
	}
	return strings.TrimSpace(b.String()), more
}

// load returns a unit with its drop-ins applied, or nil if there is no file for it or its template.
func (u *unitFiles) load(name unitName) *unit {
	main := cmp.Or(u.byName[name], u.byName[name.template()])
	if main == nil {
		return nil
	}
	dropIns := map[string]*unit{}
	maps.Copy(dropIns, u.dropIns[name.template()])
	maps.Copy(dropIns, u.dropIns[name])
	parts := []*unit{main}
	for _, file := range slices.Sorted(maps.Keys(dropIns)) {
		parts = append(parts, dropIns[file])
	}
	loaded := &unit{section: section{line: main.line}, name: name, path: main.path}
	for _, part := range parts {
		part.loaded = true
		for _, s := range part.settings {
			if u.addSize(s.line, len(s.value)+partCost) {
				loaded.add(s.key, s.value, s.line)
			}
		}
	}
	return loaded
}

// noteUnloaded reports each file that is not part of a job.
func (u *unitFiles) noteUnloaded() {
	all := slices.Clone(u.mains)
	for _, name := range slices.Sorted(maps.Keys(u.dropIns)) {
		for _, file := range slices.Sorted(maps.Keys(u.dropIns[name])) {
			all = append(all, u.dropIns[name][file])
		}
	}
	for _, file := range all {
		if !file.loaded {
			u.note(&u.root, file.line, "%s is left out, because none of the given timers starts %s", file.path, file.name)
		}
	}
}

// shortKey returns a setting's key as it is written in the file.
func (s *setting) shortKey() string {
	_, key, _ := strings.Cut(s.key, ".")
	return key
}

func (c *conversion) rejectValue(s *setting, remedy string) {
	c.reject(s.line, fmt.Sprintf("%s is %.80q", s.shortKey(), s.value), remedy)
}
