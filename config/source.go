package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule/ics"
)

// maxConfigSize limits the total size of a config's YAML files.
const maxConfigSize = 64 << 20

// Source is everything that a Config is built from, with references unresolved. It can be stored
// as JSON, so that a config can be parsed again without its files.
type Source struct {
	// Path is the file or folder as the user gave it, and Abs its absolute form.
	Path   string `json:"path"`
	Abs    string `json:"abs"`
	Folder bool   `json:"folder,omitempty"`
	// Files are the YAML files, by name.
	Files []File `json:"files"`
	// ICS are the files that calendars name.
	ICS []File `json:"ics,omitempty"`
	// ReadAt is the time at which schedules are validated, so that a valid Source stays valid. Zero means now.
	ReadAt time.Time `json:"read_at,omitzero"`
	// Zone names the time zone of the machine that read the files. It is the default for
	// scheduler.timezone on every node that parses the Source. Empty means this machine's zone.
	Zone string `json:"zone,omitempty"`
	// ZoneProblem says why that machine's zone could not be loaded, or is nil.
	ZoneProblem *Problem `json:"zone_problem,omitempty"`
	// Vars has the values that override the defaults under vars. After a load, it has every declared variable.
	Vars map[string]Var `json:"vars,omitempty"`
}

// File is one file's content, or the reason why it could not be read.
type File struct {
	// Name is the file's path: as shown in problems for a YAML file, and as the
	// calendar gives it for an ICS file.
	Name    string `json:"name"`
	Content []byte `json:"content,omitempty"`
	// Cause and Remedy are set if the file could not be read.
	Cause  string `json:"cause,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// Load reads the file or folder at path, and the ICS files that it names, and
// parses them as Parse does. It takes the overrides of variables from the environment. The Source is never nil.
func Load(path string) (*Config, *Source, error) {
	src := readSource(path, true, nil)
	cfg, err := src.parseAndReadICS(parse)
	return cfg, src, err
}

// Dir returns the absolute folder that a config's path belongs to: the path
// itself, if it is a folder. The file need not exist.
func Dir(path string) (string, error) {
	abs, err := Abs(path)
	if err != nil || isFolder(path) {
		return abs, err
	}
	return filepath.Dir(abs), nil
}

func isFolder(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	return strings.HasSuffix(path, "/")
}

// Digest identifies a Source by the content of its files and the values of its variables. It ignores
// the paths of the files, and the time and zone in which they were read.
func (s *Source) Digest() string {
	hash := sha256.New()
	for _, files := range [][]File{s.Files, s.ICS} {
		fmt.Fprintln(hash, len(files))
		for _, f := range files {
			fmt.Fprintln(hash, len(f.Content), f.Cause != "")
			hash.Write(f.Content)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		fmt.Fprintf(hash, "%s=%q\n", name, s.Vars[name].Value)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Equal reports whether both hold the same files. A nil Source equals only nil.
func (s *Source) Equal(other *Source) bool {
	if s == nil || other == nil {
		return s == other
	}
	same := func(a, b File) bool {
		return a.Name == b.Name && a.Cause == b.Cause && bytes.Equal(a.Content, b.Content)
	}
	return slices.EqualFunc(s.Files, other.Files, same) && slices.EqualFunc(s.ICS, other.ICS, same)
}

func (s *Source) dir() string {
	if s.Folder {
		return s.Abs
	}
	return filepath.Dir(s.Abs)
}

// parseAndReadICS parses s. It also sets s.ICS to exactly the files that the calendars name, and
// reads those that s does not have yet. It sets s.Vars to the values that the config uses.
func (s *Source) parseAndReadICS(parse func(src *Source, readICS func(string) File) (*Config, error)) (*Config, error) {
	alreadyRead := s.ICS
	s.ICS = nil
	cfg, err := parse(s, func(name string) File {
		f, ok := findFile(s.ICS, name)
		if !ok {
			f, ok = findFile(alreadyRead, name)
			if !ok {
				f = s.readICS(name)
			}
			s.ICS = append(s.ICS, f)
		}
		return f
	})
	if cfg != nil {
		s.Vars = cfg.Vars
	}
	return cfg, err
}

func findFile(files []File, name string) (File, bool) {
	if i := slices.IndexFunc(files, func(f File) bool { return f.Name == name }); i >= 0 {
		return files[i], true
	}
	return File{}, false
}

// readSource reads the YAML files. It accepts a pipe, as in <(git show …), only if pipeOK is set,
// because a pipe can be read only once. A file that is the same as in known shares its content.
func readSource(path string, pipeOK bool, known []File) *Source {
	zone, zoneProblem := MachineZone()
	src := &Source{Path: path, Folder: isFolder(path), ReadAt: time.Now().Round(0), Zone: zone.String(), ZoneProblem: zoneProblem}
	src.Vars = overridesFromEnvironment()
	names, err := yamlFiles(path)
	if err == nil {
		src.Abs, err = Abs(path)
	}
	if err != nil {
		src.Files = []File{unreadable(path, err)}
		return src
	}
	remaining := int64(maxConfigSize)
	knownContent := make(map[string][]byte, len(known))
	for _, f := range known {
		knownContent[f.Name] = f.Content
	}
	for _, name := range names {
		content, err := readFile(name, remaining, pipeOK && !src.Folder, knownContent[name])
		switch {
		case errors.Is(err, errTooLarge):
			src.Files = []File{{Name: name, Cause: "the config exceeds the limit of 64 MiB", Remedy: "move bulk data into files that the jobs read"}}
			return src
		case err != nil:
			src.Files = append(src.Files, unreadable(name, err))
		default:
			src.Files = append(src.Files, File{Name: name, Content: content})
			remaining -= int64(len(content))
		}
	}
	return src
}

// yamlFiles lists the files of the config at path.
func yamlFiles(path string) ([]string, error) {
	if !isFolder(path) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var names []string
	for _, entry := range entries {
		ext := strings.ToLower(filepath.Ext(entry.Name()))
		// Editors and Kubernetes start the names of their own files with one of these characters.
		hidden := strings.ContainsAny(entry.Name()[:1], ".#~")
		if name := filepath.Join(path, entry.Name()); (ext == ".yaml" || ext == ".yml") && !hidden && !isFolder(name) {
			names = append(names, name)
		}
	}
	return names, err
}

func (s *Source) readICS(name string) File {
	content, err := readFile(absolute(s.dir(), name), ics.MaxSize, false, nil)
	switch {
	case errors.Is(err, errTooLarge):
		return File{Name: name, Cause: fmt.Sprintf("the file exceeds the limit of %d MiB", ics.MaxSize>>20), Remedy: "export fewer years"}
	case err != nil:
		return unreadable(name, err)
	}
	return File{Name: name, Content: content}
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

var (
	errTooLarge = errors.New("too large")
	errNotAFile = errors.New("it is not a regular file")
)

// readFile returns known itself if the file has that content, so that looking for a change allocates little.
func readFile(path string, limit int64, pipeOK bool, known []byte) ([]byte, error) {
	flags := os.O_RDONLY
	if !pipeOK {
		flags |= syscall.O_NONBLOCK // Opening a pipe would wait for a writer.
	}
	f, err := os.OpenFile(path, flags, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() && !pipeOK:
		return nil, errNotAFile
	case info.Size() > limit:
		return nil, errTooLarge
	case len(known) > 0 && info.Size() == int64(len(known)) && startsWith(f, known):
		return known, nil
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if n, err := content.ReadFrom(io.LimitReader(f, limit+1)); err != nil {
		return nil, err
	} else if n > limit {
		return nil, errTooLarge
	}
	return content.Bytes(), nil
}

// startsWith returns false if the file cannot be read.
func startsWith(f *os.File, content []byte) bool {
	buffer := make([]byte, min(len(content), 32<<10))
	var offset int64
	for want := range slices.Chunk(content, len(buffer)) {
		got := buffer[:len(want)]
		if _, err := f.ReadAt(got, offset); err != nil || !bytes.Equal(got, want) {
			return false
		}
		offset += int64(len(want))
	}
	return true
}

func unreadable(name string, err error) File {
	if errors.Is(err, fs.ErrNotExist) {
		return File{Name: name, Cause: "there is no such file", Remedy: "create it, or correct the path"}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return File{Name: name, Cause: "the file cannot be read (" + err.Error() + ")", Remedy: "check the path and its permissions"}
}

func (f File) position() data.Position { return data.Position{File: f.Name} }
