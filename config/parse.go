package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/internal/yamltree"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// The defaults of the top-level settings.
const (
	defaultName             = "sidereal"
	defaultMisfireThreshold = time.Minute
	defaultShutdownTimeout  = 25 * time.Second
	defaultLeaderLease      = 10 * time.Second
	defaultNodeTimeout      = time.Minute
	defaultKeep             = 30 * 24 * time.Hour
	defaultMaxSize          = 1 << 30
	defaultMaxSizeInMemory  = 64 << 20
	defaultPoolSize         = 10
	defaultListenerPoolSize = 4
	defaultPluginDir        = "plugins"
	defaultPriority         = 5
)

// Parse builds a Config from src, without reading any file. The error is a [Problems].
//
// If the YAML is readable but has errors, Parse also returns a partial Config. Use it only to call
// CheckPlugins, so that the user sees all errors at once.
func Parse(src *Source) (*Config, error) {
	return parse(src, src.savedICS)
}

func (s *Source) savedICS(name string) File {
	if f, ok := findFile(s.ICS, name); ok {
		return f
	}
	return File{Name: name, Cause: "the file was not saved with the config", Remedy: "load the config again"}
}

// parser holds the state that is needed only while a Config is built.
type parser struct {
	src     *Source
	readICS func(name string) File
	cfg     *Config

	file          fileKeys
	merged        *mergedTrigger           // Allocated when first needed.
	defined       map[string]data.Position // The position of each section, pool and calendar.
	namePositions map[string]data.Position // The position of the name of each job that was parsed, by key.
	formerKeys    map[string]jobDefinition // The job that lists each key under renamed_from.
	calendars     map[string]*calendarEntry
	policies      map[triggerPolicy]*triggerPolicy
	fullyExcluded map[digest]bool // A cache for isFullyExcluded.
	dropIns       map[string]bool // A cache for hasDropIn.
	summaries     map[*data.Value]summary
	longTexts     map[data.Position]digest
	secrets       map[data.Ref]*jobPart    // The last part that used each secret, or nil.
	varReferences map[data.Position]string // A ${var:NAME} that was replaced in the scalar at each position.
	varKinds      map[string]data.Kind     // Whether each variable's default is quoted. It includes the variables that have an error.

	// part is the part that a Loader is building, or nil. Whatever addJob reads, apart from the job's own text, must be
	// recorded in the part or covered by digestJobSettings.
	part *jobPart

	// These are nil for jobs and triggers that are added at run time.
	sharedSettings        interner[JobSettings]
	sharedTriggerSettings interner[TriggerSettings]
	sharedSchedules       interner[schedule.Spec]
	packer                *packer

	unions     map[string]*schedule.Calendar // A cache for lookUpCalendar.
	coinciding map[[2]digest]bool            // A cache for mayCoincide.

	documents map[string]*yamltree.Document
	problems  map[Problem]bool
	redacting bool // Set while a secretSection is parsed.
}

func newParser(src *Source, cfg *Config) *parser {
	cfg.jobsByKey = map[string]*Job{}
	return &parser{
		src:           src,
		cfg:           cfg,
		defined:       map[string]data.Position{},
		namePositions: map[string]data.Position{},
		formerKeys:    map[string]jobDefinition{},
		calendars:     map[string]*calendarEntry{},
		policies:      map[triggerPolicy]*triggerPolicy{},
		fullyExcluded: map[digest]bool{},
		unions:        map[string]*schedule.Calendar{},
		summaries:     map[*data.Value]summary{},
		longTexts:     map[data.Position]digest{},
		secrets:       map[data.Ref]*jobPart{},
		varReferences: map[data.Position]string{},
		documents:     map[string]*yamltree.Document{},
		problems:      map[Problem]bool{},
	}
}

// newConfigParser returns a parser for a whole config.
func newConfigParser(src *Source, readICS func(string) File) *parser {
	p := newParser(src, &Config{Dir: src.dir(), incomplete: map[*Job]bool{}, readAt: src.ReadAt, zones: &zoneCache{}})
	p.readICS = readICS
	p.packer = newPacker()
	p.sharedSettings = interner[JobSettings]{}
	p.sharedTriggerSettings = interner[TriggerSettings]{}
	p.sharedSchedules = interner[schedule.Spec]{}
	p.cfg.triggerParsers = new(sync.Pool)
	p.cfg.settingDigests = keyDigests{}
	if src.ReadAt.IsZero() {
		p.cfg.readAt = time.Now()
	}
	return p
}

func parse(src *Source, readICS func(string) File) (*Config, error) {
	p := newConfigParser(src, readICS)
	// If a file is unreadable, errors about the other files could be wrong.
	if !p.readFiles(p.readYAML) {
		return nil, p.err()
	}
	p.buildSharedSettings()
	p.file.jobs.each(p, "in a job", p.addJob)
	p.finish()
	return p.cfg, p.err()
}

// buildSharedSettings builds everything that jobs depend on.
func (p *parser) buildSharedSettings() {
	p.buildSettings()
	p.buildLimits()
	p.warnOfSingleSlotPools()
	p.buildCalendars()
	p.resolvePool(&p.file.defaults.pool)
	p.checkLimitNames(p.file.defaults.options.origin("limits"))
	p.lookUpCalendar(&p.file.defaults.exclude)
}

// finish adds the listeners, and does the work that needs every job.
func (p *parser) finish() {
	p.file.listeners.each(p, "in a listener", p.addListener)
	p.linkJobs()
	p.checkRenames()
	for _, job := range p.cfg.Jobs {
		p.checkResultReferences(job)
		p.checkTriggersSupplyInputs(job)
	}
	p.cfg.indexJobs()
	p.cfg.jobContext = p.digestJobContext()
	p.cfg.triggerContext = p.cfg.digestTriggerContext()
	p.cfg.defaults = p.file.defaults.withoutSecrets()
}

// readFiles fills p.file, and reports whether every file could be read and its variables resolved.
func (p *parser) readFiles(read func(f File, budget int) *yamltree.Document) bool {
	allRead := true
	var roots []*data.Value
	budget := yamltree.MaxNodes
	for _, f := range p.src.Files {
		doc := read(f, budget)
		budget -= doc.Nodes
		if budget < 0 {
			return false
		}
		if doc.Root == nil {
			allRead = false
			continue
		}
		roots = append(roots, doc.Root)
	}
	// An unreadable file may declare variables, and a setting with an unresolved variable would cause further errors.
	if !allRead || !p.resolveVars(roots) {
		return false
	}
	allKnown := true
	for _, root := range roots {
		allKnown = p.parseTable(&p.file, root, "at the top of the file") && allKnown
		p.cfg.settingDigests.addSettings(root)
		if jobs := root.Get("jobs"); jobs != nil && jobs.Kind == data.Null {
			p.report(jobs.Pos, "jobs has no value, so the file may be only partly saved", noJobsRemedy)
		}
	}
	where := data.Position{File: p.src.Path}
	switch {
	case len(p.src.Files) == 0:
		p.report(where, "the folder has no .yaml or .yml file", "add one, with jobs: [] if there are no jobs")
		return false
	case allKnown && !p.file.jobs.isSet():
		p.report(where, "the config has no jobs key", noJobsRemedy)
	}
	return true
}

const noJobsRemedy = "list the jobs, or write jobs: [] if there are none"

// readYAML returns a document whose Root is a map, or nil.
func (p *parser) readYAML(f File, budget int) *yamltree.Document {
	if f.Cause != "" {
		p.report(f.position(), f.Cause, f.Remedy)
		return &yamltree.Document{}
	}
	doc := yamltree.Read(f.Name, f.Content, budget)
	for _, problem := range doc.Problems {
		p.report(problem.Pos, problem.Cause, problem.Remedy)
	}
	p.documents[f.Name] = doc
	switch {
	case doc.Root == nil && len(doc.Problems) == 0:
		p.report(f.position(), "the file is empty", noJobsRemedy)
	case doc.Root != nil && doc.Root.Kind != data.Map:
		p.report(doc.Root.Pos, "the file is not a map of keys", "start it with the line jobs:, and list the jobs under that")
		doc.Root = nil
	}
	return doc
}

func (p *parser) buildSettings() {
	f := &p.file
	cfg := p.cfg
	cfg.Scheduler = Scheduler{
		Name:             cmp.Or(f.scheduler.name.value, defaultName),
		Node:             f.scheduler.node.value,
		Timezone:         f.scheduler.timezone.value,
		MisfireThreshold: cmp.Or(f.scheduler.misfireThreshold.value, defaultMisfireThreshold),
		ShutdownTimeout:  f.scheduler.shutdownTimeout.valueOr(defaultShutdownTimeout),
		WaitFor:          f.scheduler.waitFor.value,
	}
	if cfg.Scheduler.Timezone == nil {
		cfg.Scheduler.Timezone = p.defaultZone()
	}
	cfg.Store = p.buildStore(&f.store)
	cfg.namePos = p.positionOf(&f.scheduler.name.origin)
	cfg.nodePos = p.positionOf(&f.scheduler.node.origin)
	cfg.storePos = p.positionOf(&f.store.kind.origin)
	cfg.API = p.buildAPI(&f.api)
	cfg.History = History{Keep: cmp.Or(f.history.keep.value, defaultKeep), MaxRuns: f.history.maxRuns.value, MaxSize: defaultMaxSize}
	if cfg.Store.Type == StoreMemory {
		cfg.History.MaxSize = defaultMaxSizeInMemory
	}
	cfg.History.MaxSize = cmp.Or(f.history.maxSize.value, cfg.History.MaxSize)
	cfg.PluginDir = absolute(cfg.Dir, cmp.Or(f.plugins.dir.value, defaultPluginDir))

	cfg.Pools = map[string]int{DefaultPool: defaultPoolSize}
	for _, pool := range f.pools.items {
		if !pool.keys.size.isSet() && !pool.invalid {
			p.report(pool.pos, fmt.Sprintf("the pool %s has no size", quote(pool.name)), "give it one, such as {size: 2}")
		}
		cfg.Pools[pool.name] = pool.keys.size.value
	}
	if len(f.listeners.items) == 0 {
		delete(cfg.Pools, ListenerPool)
	} else if _, sized := cfg.Pools[ListenerPool]; !sized {
		cfg.Pools[ListenerPool] = defaultListenerPoolSize
	}
}

// defineOnce records that a section or a named item is defined at pos. If it was already defined, it reports an error
// and returns false.
func (p *parser) defineOnce(name string, pos data.Position) bool {
	if earlier, ok := p.defined[name]; ok {
		p.report(pos, fmt.Sprintf("%s is already defined at %s", name, earlier), "keep it in one file")
		return false
	}
	p.defined[name] = pos
	return true
}

func (p *parser) report(pos data.Position, cause, remedy string) {
	if p.redacting {
		cause, remedy = redact(cause), redact(remedy)
	}
	if doc := p.documents[pos.File]; !p.tooManyProblems() && (doc == nil || !doc.Guessed[int(pos.Line)]) {
		p.problems[Problem{Pos: pos, Cause: cause, Remedy: remedy}] = true
	}
}

// reportError reports an error from another package at pos.
func (p *parser) reportError(pos data.Position, err error) {
	if problem, ok := errors.AsType[schedule.Problem](err); ok {
		p.report(pos, problem.Cause, problem.Remedy)
	} else if problem, ok := errors.AsType[Problem](err); ok {
		p.report(pos, problem.Cause, problem.Remedy)
	} else {
		p.report(pos, err.Error(), "")
	}
}

// warn records a warning for Config.Warnings.
func (p *parser) warn(pos data.Position, cause, remedy string) {
	if p.part != nil {
		p.part.hasFindings = true
	}
	problem := Problem{Pos: pos, Cause: cause, Remedy: remedy}
	if len(p.cfg.warnings) < yamltree.MaxProblems && !slices.Contains(p.cfg.warnings, problem) {
		p.cfg.warnings = append(p.cfg.warnings, problem)
	}
}

func (p *parser) tooManyProblems() bool { return len(p.problems) >= yamltree.MaxProblems }

func (p *parser) err() error {
	problems := Problems(nil).Merge(slices.Collect(maps.Keys(p.problems)))
	if p.tooManyProblems() {
		problems = append(problems, Problem{
			Pos:    data.Position{File: p.src.Path},
			Cause:  fmt.Sprintf("checking stopped after %d problems", yamltree.MaxProblems),
			Remedy: "fix these, and check again",
		})
	}
	return problems.Err()
}
