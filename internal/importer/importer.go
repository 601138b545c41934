// Package importer turns other schedulers' files into a jobs.yaml.
//
// The meaning is kept. What cannot be is named, in a warning and in a comment at
// its place, and only malformed input is refused.
package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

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
)

// Formats lists the formats' names.
func Formats() []string {
	return []string{string(Crontab), string(SystemCrontab), string(Supercronic), string(CronJob), string(Quartz)}
}

// MaxSize bounds a file to import.
const MaxSize = 16 << 20

const (
	// maxExpanded bounds a file with its variables and aliases written out.
	maxExpanded = 64 << 20
	// Beside their text, a job and any smaller part count as this much of it.
	jobCost, partCost = 512, 32
	maxProblems       = 100
)

// File is a file to import.
type File struct {
	Name    string
	Content []byte
}

// Options supply what a file leaves to the machine that it is used on.
type Options struct {
	Now   time.Time
	Local *time.Location
	// Machine is required for the crontab formats.
	Machine Machine
	// Properties is a quartz.properties, or nil.
	Properties *File
}

// Result is an imported file.
type Result struct {
	YAML []byte
	// Warnings name all that was not carried over as it was.
	Warnings config.Problems
}

// Import converts a file. Malformed input gives a config.Problems.
func Import(format Format, file File, opts Options) (*Result, error) {
	if !slices.Contains(Formats(), string(format)) {
		return nil, fmt.Errorf("unknown format %q", format)
	}
	c := read(format, file, opts)
	if len(c.problems) > 0 {
		return nil, c.explainRefusal(format, file)
	}
	if len(c.jobs) == 0 {
		c.note(&c.top, 0, "the file schedules nothing")
	}
	out := write(c.document())
	if err := c.verify(out); err != nil {
		return nil, err
	}
	return &Result{YAML: out.Bytes(), Warnings: c.warnings.Merge(nil)}, nil
}

func read(format Format, file File, opts Options) *conversion {
	c := &conversion{Options: opts, file: file.Name, said: map[string]bool{}, names: names{}}
	text := c.decode(file)
	// A crontab may be empty. Any other empty file is the output of a command that failed.
	if (format == CronJob || format == Quartz) && strings.TrimSpace(text) == "" {
		if len(c.problems) == 0 {
			c.refuse(0, "the file is empty", "check the command that wrote it")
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
	}
	return c
}

// explainRefusal returns the problems of a file. If the file is valid in an
// unrelated format, it names that format instead.
func (c *conversion) explainRefusal(format Format, file File) config.Problems {
	others := []Format{CronJob, Quartz}
	if slices.Contains(others, format) {
		others = append(others, Crontab, Supercronic)
	}
	for _, other := range others {
		if other == format {
			continue
		}
		if attempt := read(other, file, c.Options); len(attempt.problems) == 0 && len(attempt.jobs) > 0 {
			return config.Problems{{
				Pos:    data.Position{File: file.Name},
				Cause:  fmt.Sprintf("this file is not in the %s format", format),
				Remedy: fmt.Sprintf("use import %s, which can read it", other),
			}}
		}
	}
	return c.problems.Merge(nil)
}

// conversion is one import under way.
type conversion struct {
	Options
	file string
	// top is the output, but for its jobs.
	top   node
	jobs  []*node
	names names

	warnings, problems config.Problems
	said               map[string]bool
	expanded           int
}

// decode gives a file's text, with plain line ends.
func (c *conversion) decode(file File) string {
	if len(file.Content) > MaxSize {
		c.problems = append(c.problems, config.Problem{
			Pos: data.Position{File: file.Name}, Cause: "the file exceeds the limit of 16 MiB", Remedy: "split it",
		})
		return ""
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file.Content) // Bad UTF-16 is replaced, not refused.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// refuse reports malformed input.
func (c *conversion) refuse(line int, cause, remedy string) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, config.Problem{Pos: data.Position{File: c.file, Line: line}, Cause: cause, Remedy: remedy})
	}
}

// note tells of a difference from the source, in a warning and above n.
func (c *conversion) note(n *node, line int, format string, args ...any) {
	c.warn(n, line, "Note: ", fmt.Sprintf(format, args...))
}

// todo is note for a gap that the user must fill.
func (c *conversion) todo(n *node, line int, format string, args ...any) {
	c.warn(n, line, "TODO: ", fmt.Sprintf(format, args...))
}

// noteOnce is note for what holds for the whole file.
func (c *conversion) noteOnce(line int, text string) {
	if !c.said[text] {
		c.said[text] = true
		c.note(&c.top, line, "%s", text)
	}
}

func (c *conversion) warn(n *node, line int, label, text string) {
	if c.spend(line, len(text)) {
		c.warnings = append(c.warnings, config.Problem{Pos: data.Position{File: c.file, Line: line}, Cause: text})
		n.comments = append(n.comments, wrap(label+text+".")...)
	}
}

// spend counts bytes that a small file can multiply, and reports whether to go on.
func (c *conversion) spend(line, size int) bool {
	within := c.expanded <= maxExpanded
	c.expanded += size
	if within && c.expanded > maxExpanded {
		c.refuse(line, "written out as jobs, the file exceeds the limit of 64 MiB", "split it")
	}
	return c.expanded <= maxExpanded
}

// verify refuses what a config cannot hold, such as data past its limit, at the source's line.
func (c *conversion) verify(out *writer) error {
	cfg, err := config.Parse(&config.Source{Files: []config.File{{Name: "jobs.yaml", Content: out.Bytes()}}, ReadAt: c.Now})
	if err == nil {
		// These can depend on the machine, so they do not stop the import.
		for _, p := range cfg.Refusals() {
			c.note(new(node), out.origin(p.Pos.Line), "sidereal check will report an error: %s; %s", p.Cause, p.Remedy)
		}
		return nil
	}
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		return err
	}
	for _, p := range problems {
		c.refuse(out.origin(p.Pos.Line), "a jobs file cannot hold this: "+p.Cause, p.Remedy)
	}
	return c.problems.Merge(nil)
}

// newJob adds a job under a key that no other has.
func (c *conversion) newJob(line int, group, name string) *node {
	job := &node{kind: mapping, line: line, spread: true}
	c.address(job, c.names, group, name)
	c.jobs = append(c.jobs, job)
	return job
}

// unlimited lifts the limit on runs at once, which would make jobs miss times that they had not.
func (c *conversion) unlimited() {
	if len(c.jobs) == 0 {
		return
	}
	pools := c.top.at("thread_pools")
	pools.comment("# The source set no limit on how many jobs run at once.")
	pools.at("default").set("size", number(int64(max(100, 2*len(c.jobs)))))
}

func (c *conversion) document() *node {
	for _, key := range []string{"timezone", "overlap", "misfire", "kill_grace", "dir", "env"} {
		c.hoist(key)
	}
	order := []string{"scheduler", "thread_pools", "calendars", "defaults"}
	slices.SortFunc(c.top.children, func(a, b *node) int { return slices.Index(order, a.key) - slices.Index(order, b.key) })
	c.top.set("jobs", &node{kind: list, children: c.jobs, spread: true})
	return &c.top
}

// hoist moves a key that is the same in all of several jobs to defaults. One with
// a gap in it stays, or the jobs that are added later would have the gap too.
func (c *conversion) hoist(key string) {
	if len(c.jobs) < 2 {
		return
	}
	common := c.jobs[0].get(key)
	if common == nil || common.comments != nil || slices.ContainsFunc(common.children, func(n *node) bool { return n.comments != nil }) ||
		slices.ContainsFunc(c.jobs, func(job *node) bool { return !common.equal(job.get(key)) }) {
		return
	}
	c.top.at("defaults").set(key, common)
	for _, job := range c.jobs {
		job.children = slices.DeleteFunc(job.children, func(n *node) bool { return n.key == key })
	}
}

// pattern compiles at first use, since every start of a built-in plugin would otherwise pay for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
