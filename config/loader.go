package config

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
)

// defaultJobsPerPart is the average number of jobs that are parsed again when one of them is edited.
const defaultJobsPerPart = 128

// Loader loads successive versions of a config. It reuses the jobs of the last valid version whose text and settings
// are unchanged. Its results and errors are the same as those of [Load].
//
// The zero value is ready to use. A Loader is safe for concurrent use.
type Loader struct {
	mu       sync.Mutex
	previous jobCache
	// jobsPerPart is zero except in tests.
	jobsPerPart uint32
}

// Load is like the function [Load].
func (l *Loader) Load(path string) (*Config, *Source, error) {
	return l.LoadFrom(readSource(path, true, nil))
}

// LoadFrom is like Load, for YAML files that Reread has read. It returns a copy of src
// with exactly the ICS files that the config now names.
func (l *Loader) LoadFrom(src *Source) (*Config, *Source, error) {
	loaded := *src
	cfg, err := loaded.parseAndReadICS(l.parse)
	return cfg, &loaded, err
}

func (l *Loader) parse(src *Source, readICS func(string) File) (*Config, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.parseInParts(src, readICS, l.previous)
	if p.previousIsStale {
		p = l.parseInParts(src, readICS, jobCache{})
	}
	if !p.succeeded {
		// Errors always come from a parse of the whole config, so that they never depend on earlier versions.
		return parse(src, readICS)
	}
	l.previous = p.next
	return p.cfg, nil
}

// jobCache has the jobs of a valid config.
type jobCache struct {
	// settings is a digest of everything outside a job's own text that the job is built from.
	settings digest
	// parts holds values, because a pointer to each would keep a memory page of the parser's garbage in use.
	parts map[partKey]jobPart
	// files has, by name, the files that define nothing but jobs.
	files map[string]*jobFile
}

type partKey struct {
	file     string
	checksum yamltree.Checksum
}

// jobFile is a YAML file and the parts of its list of jobs.
type jobFile struct {
	name     string
	checksum yamltree.Checksum
	nodes    int
	onlyJobs bool
	parts    []yamltree.Part
}

// partParser parses a config one part at a time, and reuses the parts that previous has. It stops at the first error.
type partParser struct {
	*parser
	jobsPerPart    uint32
	previous, next jobCache
	files          []*jobFile
	// previousIsStale means that a part was skipped whose jobs may now be different.
	previousIsStale bool
	succeeded       bool
}

func (l *Loader) parseInParts(src *Source, readICS func(string) File, previous jobCache) *partParser {
	p := &partParser{
		parser:      newConfigParser(src, readICS),
		jobsPerPart: cmp.Or(l.jobsPerPart, defaultJobsPerPart),
		previous:    previous,
		next:        jobCache{parts: map[partKey]jobPart{}, files: map[string]*jobFile{}},
	}
	if !p.readFiles(p.readFile) {
		return p
	}
	p.buildSharedSettings()
	p.next.settings = p.digestJobSettings()
	expectedJobs := p.previous.countJobs()
	p.cfg.Jobs = slices.Grow(p.cfg.Jobs, expectedJobs)
	p.cfg.jobsByKey = make(map[string]*Job, expectedJobs)
	for _, file := range p.files {
		if !p.addFile(file) {
			return p
		}
	}
	p.finish()
	p.succeeded = len(p.problems) == 0
	return p
}

func (c jobCache) countJobs() (n int) {
	for _, part := range c.parts {
		n += len(part.jobs)
	}
	return n
}

// readFile is like readYAML, but may leave out the jobs that p.previous has.
func (p *partParser) readFile(f File, budget int) *yamltree.Document {
	checksum := sha256.Sum256(f.Content)
	if known := p.previous.files[f.Name]; known != nil && known.checksum == checksum {
		p.files = append(p.files, known)
		noJobs := data.Field{Key: "jobs", Value: &data.Value{Kind: data.List}}
		return &yamltree.Document{Root: &data.Value{Kind: data.Map, Fields: []data.Field{noJobs}}, Nodes: known.nodes}
	}
	splitter := yamltree.Splitter{Key: "jobs", ItemsPerPart: p.jobsPerPart}
	splitter.Skip = func(checksum yamltree.Checksum) bool {
		_, known := p.previous.parts[partKey{f.Name, checksum}]
		return known
	}
	doc, parts := splitter.Read(f.Name, f.Content, budget)
	if doc != nil {
		p.documents[f.Name] = doc
		for _, part := range parts {
			doc.Nodes += p.previous.parts[partKey{f.Name, part.Checksum}].nodes
		}
	} else {
		doc = p.readYAML(f, budget)
		if jobs := doc.Root.Get("jobs"); jobs != nil {
			parts = []yamltree.Part{{Checksum: checksum, Items: listOf(jobs)}}
		}
	}
	isSetting := func(f data.Field) bool { return f.Key != "jobs" && !strings.HasPrefix(f.Key, "x-") }
	onlyJobs := len(parts) > 0 && !slices.ContainsFunc(fieldsOf(doc.Root), isSetting)
	p.files = append(p.files, &jobFile{name: f.Name, checksum: checksum, nodes: doc.Nodes, onlyJobs: onlyJobs, parts: parts})
	return doc
}

// addFile adds the file's jobs to the config and to p.next. It returns false if parsing must stop.
func (p *partParser) addFile(file *jobFile) bool {
	cached := *file
	cached.parts = nil
	for _, text := range file.parts {
		if len(p.problems) > 0 {
			return false
		}
		key := partKey{file.name, text.Checksum}
		earlier, known := p.previous.parts[key]
		part := &earlier
		switch {
		case !known:
			part = p.buildPart(text)
		case p.previous.settings == p.next.settings && p.isCurrent(part):
			part = part.movedTo(file.name, text.Line)
			p.reusePart(part)
		default:
			p.previousIsStale = true
			return false
		}
		if !part.hasFindings {
			p.next.parts[key] = *part
			cached.parts = append(cached.parts, yamltree.Part{Checksum: text.Checksum, Line: text.Line})
		}
	}
	if file.onlyJobs && len(cached.parts) == len(file.parts) {
		p.next.files[file.name] = &cached
	}
	return true
}

// digestJobSettings covers every setting that addJob reads. It includes the positions of the defaults, because jobs
// keep them.
func (p *parser) digestJobSettings() digest {
	cfg := p.cfg
	d := p.digestJobContext().number(uint64(cfg.digestTriggerContext())).text(cfg.Dir).text(cfg.PluginDir)
	for _, k := range p.file.defaults.keys() {
		if from := k.setting.source(); from.isSet() {
			d = p.digestPositions(d.position(from.field.Pos), from.field.Value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Vars)) {
		d = d.text(name).text(cfg.Vars[name].Value).number(uint64(p.varKinds[name]))
	}
	// A calendar's own digest does not cover how it is written.
	for _, calendar := range p.file.calendars.items {
		for _, k := range calendar.keys.keys() {
			if from := k.setting.source(); from.isSet() {
				d = d.text(calendar.name).text(k.name).value(from.field.Value)
			}
		}
	}
	for _, f := range p.src.ICS {
		d = d.text(string(f.Content))
	}
	return d
}

// digestPositions adds the positions in v to d, with the variable that was replaced at each of them.
func (p *parser) digestPositions(d digest, v *data.Value) digest {
	d = d.position(v.Pos).text(p.varReferences[v.Pos])
	for _, item := range v.Items {
		d = p.digestPositions(d, item)
	}
	for _, f := range v.Fields {
		d = p.digestPositions(d.position(f.Pos), f.Value)
	}
	return d
}
