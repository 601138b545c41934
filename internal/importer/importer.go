// Package importer converts other schedulers' files, and Quartz's tables, to a jobs.yaml.
//
// Each format has a reader, such as crontabReader. A reader builds a tree of output nodes inside a
// conversion, and the writer formats the tree as YAML with comments. [Import] then parses the
// result, to make sure that it is valid.
//
// An import preserves behaviour where it can. Each difference becomes a warning, and a comment in
// the output: "Note" for a change in behaviour, or "TODO" for something that the user must
// complete. Only malformed input is rejected.
package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Format is a kind of file to import.
type Format string

// The formats.
const (
	Crontab       Format = "crontab"
	SystemCrontab Format = "system-crontab"
	Supercronic   Format = "supercronic"
	CronJob       Format = "cronjob"
	Quartz        Format = "quartz"
	Ofelia        Format = "ofelia"
	Systemd       Format = "systemd"
)

// Formats lists the formats' names.
func Formats() []string {
	return []string{string(Crontab), string(SystemCrontab), string(Supercronic), string(CronJob), string(Quartz), string(Ofelia), string(Systemd)}
}

func (f Format) isCrontab() bool { return f == Crontab || f == SystemCrontab || f == Supercronic }

// MaxSize is the size limit of a file to import.
const MaxSize = 16 << 20

const (
	// maxExpandedSize limits a file's size after its variables and aliases are expanded.
	maxExpandedSize = 64 << 20
	// The overhead that counts towards maxExpandedSize for each job, and for each smaller part.
	jobCost, partCost = 512, 32
	maxProblems       = 100
)

// File is a file to import.
type File struct {
	Name    string
	Content []byte
}

// Options supply the facts that are not in the file, such as the machine's time zone.
type Options struct {
	Now   time.Time
	Local *time.Location
	// Machine is required for the crontab formats and for systemd.
	Machine Machine
	// Properties is a quartz.properties, or nil.
	Properties *File
	// DotEnv is the .env file beside a Compose file, or nil.
	DotEnv *File
	// OfeliaVersion is one of [OfeliaVersions], or empty if the version is not known.
	OfeliaVersion OfeliaVersion
	// User is the name or number of the user who runs the import.
	User string
	// UserUnits says that all systemd units belong to User's service manager, whatever their paths.
	UserUnits bool
}

// Result is an imported file.
type Result struct {
	YAML []byte
	// Warnings list everything that could not be converted exactly.
	Warnings config.Problems
}

// Import converts a file, or for Systemd one or more files. Malformed input gives a config.Problems.
func Import(format Format, files []File, opts Options) (*Result, error) {
	if !slices.Contains(Formats(), string(format)) {
		return nil, fmt.Errorf("unknown format %q", format)
	}
	if len(files) == 0 || len(files) > 1 && format != Systemd {
		return nil, fmt.Errorf("cannot import %d files as %s", len(files), format)
	}
	opts.Machine = newCachedMachine(opts.Machine)
	c := read(format, files, opts)
	if len(c.problems) > 0 {
		return nil, c.explainRejection(format, files)
	}
	if len(c.jobs) == 0 {
		c.note(&c.root, 0, "the file has no jobs")
	}
	out := write(c.document())
	if err := c.verify(out); err != nil {
		return nil, err
	}
	return &Result{YAML: out.Bytes(), Warnings: c.warnings.Merge(nil)}, nil
}

func read(format Format, files []File, opts Options) *conversion {
	c := newConversion(files[0].Name, opts)
	if format == Systemd {
		c.readUnits(files)
		return c
	}
	text := c.decode(files[0])
	// A crontab may be empty. Any other empty file is the output of a command that failed.
	if !format.isCrontab() && strings.TrimSpace(text) == "" {
		if len(c.problems) == 0 {
			c.reject(0, "the file is empty", "check the command that wrote it")
		}
		return c
	}
	switch format {
	case Crontab, SystemCrontab, Supercronic:
		c.readCrontab(format, text)
	case CronJob:
		c.readManifests(text)
	case Quartz:
		c.readQuartz(text)
	case Ofelia:
		c.readOfelia(text)
	}
	return c
}

// explainRejection returns the problems of a file. If the file is valid in an
// unrelated format, it names that format instead.
func (c *conversion) explainRejection(format Format, files []File) config.Problems {
	others := []Format{CronJob, Quartz, Ofelia, Systemd}
	if !format.isCrontab() {
		others = append(others, Crontab, Supercronic)
	}
	for _, other := range others {
		if other == format || len(files) > 1 {
			continue
		}
		if attempt := read(other, files, c.Options); len(attempt.problems) == 0 && len(attempt.jobs) > 0 {
			return config.Problems{{
				Pos:    data.Position{File: c.file},
				Cause:  fmt.Sprintf("this file is not in the %s format", format),
				Remedy: fmt.Sprintf("use import %s, which can read it", other),
			}}
		}
	}
	return c.problems.Merge(nil)
}

// conversion holds the state of one import. Each format's reader embeds it.
type conversion struct {
	Options
	file string
	// fileStarts is set if there are several files. Line numbers then continue from one file to the next.
	fileStarts []fileStart
	// root is the output without its jobs and listeners.
	root            node
	jobs, listeners []*node
	names           nameSet

	warnings, problems config.Problems
	notedOnce          map[string]bool
	expandedSize       int
}

func newConversion(file string, opts Options) *conversion {
	return &conversion{Options: opts, file: file, notedOnce: map[string]bool{}, names: nameSet{}}
}

// fileStart gives the number of lines in the files before a file.
type fileStart struct {
	name   string
	offset int
}

// position returns the file and the line in it that a line number stands for.
func (c *conversion) position(line int) data.Position {
	next := sort.Search(len(c.fileStarts), func(i int) bool { return c.fileStarts[i].offset >= line })
	if next == 0 {
		return data.At(c.file, line, 0)
	}
	return data.At(c.fileStarts[next-1].name, line-c.fileStarts[next-1].offset, 0)
}

// decode returns a file's text with LF line ends.
func (c *conversion) decode(file File) string {
	if len(file.Content) > MaxSize {
		c.problems = append(c.problems, config.Problem{
			Pos: data.Position{File: file.Name}, Cause: "the file exceeds the limit of 16 MiB", Remedy: "split it",
		})
		return ""
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Content) // Invalid UTF-16 becomes U+FFFD.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// reject reports malformed input.
func (c *conversion) reject(line int, cause, remedy string) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, config.Problem{Pos: c.position(line), Cause: cause, Remedy: remedy})
	}
}

// note reports a difference from the source, as a warning and as a comment above n.
func (c *conversion) note(n *node, line int, format string, args ...any) {
	c.warn(n, line, "Note: ", fmt.Sprintf(format, args...))
}

// todo is like note, for something that the user must complete.
func (c *conversion) todo(n *node, line int, format string, args ...any) {
	c.warn(n, line, "TODO: ", fmt.Sprintf(format, args...))
}

// noteOnce adds a note at the top of the file, unless it is already there.
func (c *conversion) noteOnce(line int, text string) {
	if !c.notedOnce[text] {
		c.notedOnce[text] = true
		c.note(&c.root, line, "%s", text)
	}
}

// parseBool reads a true-or-false setting. An empty value is false.
func (c *conversion) parseBool(line int, key, value string) bool {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true", "t", "yes", "y", "on", "1":
		return true
	case "", "false", "f", "no", "n", "off", "0":
	default:
		c.reject(line, fmt.Sprintf("%s is %.80q", key, value), "give it true or false")
	}
	return false
}

// rejectBinary rejects a line that is not text, and reports whether it did.
func (c *conversion) rejectBinary(number int, line string) bool {
	binary := !utf8.ValidString(line) || strings.ContainsRune(line, 0)
	if binary {
		c.reject(number, "this line is not UTF-8 text", "save the file as UTF-8")
	}
	return binary
}

func (c *conversion) warn(n *node, line int, label, text string) {
	if c.addSize(line, len(text)) {
		c.warnings = append(c.warnings, config.Problem{Pos: c.position(line), Cause: text})
		n.comments = append(n.comments, wrapComment(label+text+".")...)
	}
}

// addSize adds size to the expanded size, and reports whether that is still within the limit.
// Aliases and variables can make a small file expand enormously.
func (c *conversion) addSize(line, size int) bool {
	within := c.expandedSize <= maxExpandedSize
	c.expandedSize += size
	if within && c.expandedSize > maxExpandedSize {
		c.reject(line, "the converted file would exceed the limit of 64 MiB", "split it")
	}
	return c.expandedSize <= maxExpandedSize
}

// verify parses the output. It reports any error, such as data that is too large, at the source's line.
func (c *conversion) verify(out *writer) error {
	cfg, err := config.Parse(&config.Source{Files: []config.File{{Name: "jobs.yaml", Content: out.Bytes()}}, ReadAt: c.Now})
	if err == nil {
		// Refusals can depend on the machine, so they do not stop the import.
		for _, p := range cfg.Refusals() {
			c.note(new(node), out.origin(int(p.Pos.Line)), "sidereal check will report an error: %s; %s", p.Cause, p.Remedy)
		}
		return nil
	}
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		return err
	}
	for _, p := range problems {
		c.reject(out.origin(int(p.Pos.Line)), "the converted file would be invalid: "+p.Cause, p.Remedy)
	}
	return c.problems.Merge(nil)
}

// newJob adds a job with a unique key.
func (c *conversion) newJob(line int, group, name string) *node {
	job := &node{kind: mapping, line: line, multiline: true}
	c.setName(job, c.names, group, name)
	c.jobs = append(c.jobs, job)
	return job
}

// setLargePool makes the default pool large, because the source had no limit on concurrent runs.
func (c *conversion) setLargePool() {
	if len(c.jobs) == 0 {
		return
	}
	pools := c.root.ensure("thread_pools")
	pools.comment("# The source set no limit on how many jobs run at once.")
	pools.ensure("default").set("size", number(int64(max(100, 2*len(c.jobs)))))
}

func (c *conversion) document() *node {
	for _, key := range []string{"timezone", "overlap", "misfire", "kill_grace", "dir", "env"} {
		c.moveToDefaults(key)
	}
	order := []string{"vars", "scheduler", "thread_pools", "calendars", "defaults"}
	slices.SortFunc(c.root.children, func(a, b *node) int { return slices.Index(order, a.key) - slices.Index(order, b.key) })
	c.root.set("jobs", &node{kind: list, children: c.jobs, multiline: true})
	if len(c.listeners) > 0 {
		c.root.set("listeners", &node{kind: list, children: c.listeners, multiline: true})
	}
	return &c.root
}

// moveToDefaults moves a key to defaults if every job has the same value for it. A key with a note
// or a TODO stays in the jobs, so that jobs added later do not inherit the problem.
func (c *conversion) moveToDefaults(key string) {
	if len(c.jobs) < 2 {
		return
	}
	common := c.jobs[0].get(key)
	if common == nil || common.comments != nil || slices.ContainsFunc(common.children, func(n *node) bool { return n.comments != nil }) ||
		slices.ContainsFunc(c.jobs, func(job *node) bool { return !common.equal(job.get(key)) }) {
		return
	}
	c.root.ensure("defaults").set(key, common)
	for _, job := range c.jobs {
		job.children = slices.DeleteFunc(job.children, func(n *node) bool { return n.key == key })
	}
}

// lazyRegexp compiles an expression at its first use. Compiling at start-up would slow every start
// of a built-in plugin.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
