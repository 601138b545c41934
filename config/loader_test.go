package config

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// validJobKeys are the keys of a job, apart from its name. NAME stands for that name.
var validJobKeys = []string{
	"command: 'true'\ncron: H 3 * * *",
	"command: a | b\nevery: 1h\npool: slow\nlimits: [db]",
	"command: [echo, '${var:word}']\nenv: {A: '${env:NAME}', B: c}\nevery: 1h",
	"command: |+\n  echo 1\n  - name: text\n\n  # text\n\nevery: 2h",
	"plugin: other\ndata:\n  empty:\n  list:\n  - '${env:SHARED}'\n  - ${var:number}\n  text: one\n    two",
	"plugin: other\ndata: {a: {b: 1}}\ntriggers:\n  - {cron: 0 1 * * *, data: {a: {c: '${file:NAME}'}}}\n  - {every: 1h, name: hourly}",
	"plugin: other\ntriggers:\n  - {after: first, data: {a: 1}}\n  - {watch: in/*.csv, data: {a: 2}}\n  - {every: 1h, data: {a: 3}}",
	"plugin: other\nafter: {all: [first, second]}\ndata: {a: '${after:first.rows}'}",
	"plugin: other\nafter: first\nfor_each: {tenant: [a, b]}",
	"plugin: other\ninputs: {n: {type: integer, default: 1}}\nrun_on: {role: web}\nretry: 3\nping: https://example.com/NAME",
	"plugin: other\ncron: 0 9 * * *\nexclude: [closed, feed]\ntimezone: Asia/Tokyo",
	"plugin: other\ncron: H 9 * * *\nrenamed_from: old-NAME",
	"plugin: docker\ndata: {image: alpine}\nevery: 1h",
	"command: 'true'\nenv_file: NAME.env\nwatch: in/*.csv\ndescription: \"one\ttwo\"",
	// The next two have a refusal or an error if they are read before their dates.
	"plugin: other\ncron: 0 9 * * *\nend: 2027-01-18",
	"plugin: other\nat: 2027-01-09 09:00\nexclude: closed",
}

// unusualJobKeys cause an error, a warning or a refusal, at least in some configs. Some prevent a file from being split.
var unusualJobKeys = []string{
	"plugin: other\nafter: [first, second]",
	"plugin: other\nafter: job3",
	"plugin: other\nrenamed_from: job4",
	"plugin: other\nrenamed_from: former",
	"plugin: other\ncron: 0 0 9 ? * 6 #3",
	"plugin: docker\ndata: {image: alpine, command: 'echo ${run:trigger}'}",
	"image: alpine\ncommand: 'true'",
	"command: echo ${var:word}",
	"plugin: other\ndata: &shared {a: 1}",
	"plugin: other\ndata: *shared",
	"plugin: other\ndata:\n  ? key",
	"plugin: other\ndescription: \"one\nOUTDENT- two\"",
	"plugin: other\ndescription: \"one\u2028two\"",
	"plugin: other\ndescription: 'unclosed",
	"plugin: other\ncron: * * * * *",
	"plugin: other\n\tevery: 1h",
	"plugin: other\ntimeot: 1h",
}

// settingChoices has the alternatives for each top-level key.
var settingChoices = [][]string{
	{"vars: {word: a, number: 1}", "vars: {word: b, number: 1}", "vars: {word: a, number: '1'}", "vars: {word: a b, number: 1}"},
	{"scheduler: {}", "scheduler: {timezone: Europe/Berlin}", "scheduler:\n  misfire_threshold: 5s"},
	{"thread_pools: {slow: {size: 1}}", "thread_pools: {slow: {size: 2}}", "thread_pools: {slow: {size: 2}, fast: {size: 1}}", "thread_pools: {}"},
	{"limits: {db: 1}", "limits: {db: 2}", "limits: {db: 1, api: 1}", "limits: {}"},
	{"plugins: {}", "plugins: {dir: elsewhere}"},
	{
		"defaults: {}", "defaults: {timeout: 1h, misfire: skip}", "defaults:  {timeout: 1h, misfire: skip}", "defaults: {env: {W: a}}",
		"defaults: {env: {W: '${var:word}'}}", "defaults: {data: {a: {long: '${env:LONG}" + strings.Repeat("x", maxUncachedSize) + "'}}}",
		"defaults: {env: {W: '${env:LONG}" + strings.Repeat("x", maxUncachedSize) + "'}}",
	},
	{
		"calendars: {closed: {weekdays: [sat]}, feed: {ics: feed.ics}}",
		"calendars: {closed: {weekdays: [sun]}, feed: {ics: feed.ics}}",
		"calendars: {closed: {weekdays: [saturday]}, feed: {ics: feed.ics}}",
	},
	{"listeners: []", "listeners: [{name: alert, command: 'echo', env: {A: '${env:ALERT}'}}]"},
	{"x-a: 1", "x-a: &shared {b: 2}", "x-a: \"\njobs:\n- a\n- b\n- c\n\"", "x-a: ${var:word}", "x-a: 1\n---"},
}

// randomConfig is a folder of files that changes by random edits.
type randomConfig struct {
	// files has the text of each job. The first file also has the settings.
	files    [3][]string
	settings []string
	// settingsAbove is the number of settings that come before the jobs.
	settingsAbove int
	indent        string
	lineEnd       string
	// header is the text at the start of each file.
	header    string
	holiday   int
	vars      map[string]Var
	zone      string
	now       time.Time
	hasDropIn bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomJob(r *rand.Rand, name string) string {
	keys := pick(r, validJobKeys...)
	if r.IntN(3) == 0 {
		keys = pick(r, unusualJobKeys...)
	}
	return jobText(name, keys) + pick(r, "", "", "\n", "\n# A comment.")
}

func jobText(name, keys string) string {
	return "- name: " + name + strings.NewReplacer("\nOUTDENT", "\n", "\n", "\n  ", "NAME", name).Replace("\n"+keys)
}

func newRandomConfig(r *rand.Rand) randomConfig {
	c := randomConfig{lineEnd: "\n", holiday: 1, zone: "UTC", now: time.Date(2027, 1, 20, 0, 0, 0, 0, time.UTC)}
	for _, choices := range settingChoices {
		c.settings = append(c.settings, choices[0])
	}
	c.settingsAbove = r.IntN(len(c.settings) + 1)
	// No job depends on the leading one, so an edit can remove the first use of the defaults.
	c.files[0] = []string{jobText("leading", "command: 'true'"), jobText("first", "plugin: other\nevery: 1h\nstart: 2027-01-01")}
	c.files[1] = []string{jobText("second", "plugin: other\nevery: 1h\nstart: 2027-01-01")}
	for i, keys := range validJobKeys {
		file := &c.files[r.IntN(len(c.files))]
		*file = append(*file, jobText(fmt.Sprint("job", i), keys))
	}
	return c
}

// edited returns a copy of c with one random change.
func (c randomConfig) edited(r *rand.Rand) randomConfig {
	file := &c.files[r.IntN(len(c.files))]
	*file = slices.Clone(*file)
	at := r.IntN(len(*file) + 1)
	switch choice := r.IntN(20); {
	case choice < 7 || at == len(*file):
		*file = slices.Insert(*file, at, randomJob(r, fmt.Sprint("job", r.IntN(100))))
	case choice < 10:
		*file = slices.Delete(*file, at, at+1)
	case choice < 11:
		(*file)[0], (*file)[at] = (*file)[at], (*file)[0]
	case choice < 12:
		c.files[1], c.files[2] = c.files[2], c.files[1]
	case choice < 15:
		i := r.IntN(len(c.settings))
		c.settings = slices.Clone(c.settings)
		c.settings[i] = pick(r, settingChoices[i]...)
	case choice < 17:
		c.now = time.Date(pick(r, 2027, 2027, 2028), 1, pick(r, 1, 10, 20), 0, 0, 0, 0, time.UTC)
	default:
		pick(r,
			func() { c.indent = pick(r, "", "  ") },
			func() { c.lineEnd = pick(r, "\n", "\r\n") },
			func() { c.header = pick(r, "", "\ufeff", "---\n", "# A comment.\n", "x-b: &shared {c: 3}\n") },
			func() { c.holiday = 1 + r.IntN(9) },
			func() { c.vars = map[string]Var{"number": {Value: pick(r, "1", "2"), Overridden: true}} },
			func() { c.zone = pick(r, "UTC", "America/New_York") },
			func() { c.hasDropIn = !c.hasDropIn },
		)()
	}
	return c
}

func (c randomConfig) source(t *testing.T, dir string) *Source {
	dropIn := filepath.Join(dir, "plugins", "sidereal-plugin-docker")
	err := os.RemoveAll(dropIn)
	if c.hasDropIn {
		err = os.MkdirAll(dropIn, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	src := &Source{Path: "conf", Abs: dir, Folder: true, ReadAt: c.now, Zone: c.zone, Vars: c.vars}
	for i, jobs := range c.files {
		lines := []string{"jobs: []"}
		if len(jobs) > 0 {
			lines = []string{"jobs:" + strings.ReplaceAll("\n"+strings.Join(jobs, "\n"), "\n", "\n"+c.indent)}
		}
		if i == 0 {
			lines = slices.Concat(c.settings[:c.settingsAbove], lines, c.settings[c.settingsAbove:])
		}
		text := strings.ReplaceAll(c.header+strings.Join(lines, "\n"), "\n", c.lineEnd)
		src.Files = append(src.Files, File{Name: fmt.Sprintf("conf/%d.yaml", i), Content: []byte(text)})
	}
	const feed = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:a\nDTSTART;VALUE=DATE:2027030%d\nEND:VEVENT\nEND:VCALENDAR\n"
	src.ICS = []File{{Name: "feed.ics", Content: fmt.Appendf(nil, feed, c.holiday)}}
	return src
}

// configDifference describes the first difference between two configs, or returns "". It ignores their caches.
func configDifference(a, b *Config) string {
	viewOf := func(c *Config) reflect.Value {
		var view struct {
			Config      Config
			UsesJobData []bool
		}
		if c != nil {
			view.Config = *c
			view.Config.zones = nil
			view.Config.triggerParsers = nil
			view.Config.incomplete = nil // Its keys are pointers.
		}
		for _, job := range view.Config.Jobs {
			job.eachData(func(v *data.Value, _ data.Position) { view.UsesJobData = append(view.UsesJobData, v == job.Data) })
		}
		return reflect.ValueOf(view)
	}
	return valueComparer{}.difference(viewOf(a), viewOf(b))
}

// valueComparer is like reflect.DeepEqual, but ignores functions and says where the values differ. It holds the pairs
// of pointers that it has visited.
type valueComparer map[[2]uintptr]bool

func (c valueComparer) difference(a, b reflect.Value) string {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return differenceIf(a.IsValid() || b.IsValid(), a, b)
	}
	switch a.Kind() {
	case reflect.Func:
		return ""
	case reflect.Pointer:
		pair := [2]uintptr{a.Pointer(), b.Pointer()}
		if c[pair] {
			return ""
		}
		c[pair] = true
		fallthrough
	case reflect.Interface:
		return c.difference(a.Elem(), b.Elem())
	case reflect.Struct:
		return c.fieldDifference(a, b)
	case reflect.Slice, reflect.Array, reflect.Map:
		return c.elementDifference(a, b)
	default:
		return differenceIf(!a.Equal(b), a, b)
	}
}

func (c valueComparer) fieldDifference(a, b reflect.Value) string {
	if a.Type().String() == "yearly.Cache" {
		return "" // A calendar fills it on demand.
	}
	for i := range a.NumField() {
		if found := c.difference(a.Field(i), b.Field(i)); found != "" {
			return "." + a.Type().Field(i).Name + found
		}
	}
	return ""
}

func (c valueComparer) elementDifference(a, b reflect.Value) string {
	if a.Len() != b.Len() {
		return differenceIf(true, a, b)
	}
	for key, element := range a.Seq2() {
		var other reflect.Value
		if a.Kind() == reflect.Map {
			other = b.MapIndex(key)
		} else {
			other = b.Index(int(key.Int()))
		}
		if found := c.difference(element, other); found != "" {
			return fmt.Sprintf("[%v]%s", key, found)
		}
	}
	return ""
}

func differenceIf(differ bool, a, b reflect.Value) string {
	if !differ {
		return ""
	}
	return fmt.Sprintf(" is %v, want %v", a, b)
}

// loaderChecker compares each result of a Loader with a fresh parse.
type loaderChecker struct {
	loader Loader
	// previous is the Loader's last valid config, and previousWant is a fresh parse of the same files.
	previous, previousWant *Config
}

// load returns nil if the config is invalid. The description identifies the edit in a failure.
func (c *loaderChecker) load(t *testing.T, description string, src *Source) *Config {
	t.Helper()
	want, wantErr := Parse(src)
	got, _, err := c.loader.LoadFrom(src)
	if !reflect.DeepEqual(err, wantErr) {
		t.Fatalf("%s: got the error %v, want %v", description, err, wantErr)
	}
	if found := configDifference(got, want); found != "" {
		t.Fatalf("%s: %s", description, found)
	}
	if found := configDifference(c.previous, c.previousWant); found != "" {
		t.Fatalf("%s: the previous config was modified: %s", description, found)
	}
	if err != nil {
		return nil
	}
	c.previous = got
	c.previousWant = want
	return got
}

func TestLoaderMatchesAFreshParse(t *testing.T) {
	const seeds, edits = 16, 50
	dir := t.TempDir()
	var valid, sharing int
	for seed := range uint64(seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		checker := loaderChecker{loader: Loader{jobsPerPart: 1 + r.Uint32N(3)}}
		lastValid := newRandomConfig(r)
		for edit := range edits {
			c := lastValid.edited(r)
			previous := checker.previous
			got := checker.load(t, fmt.Sprintf("seed %d, edit %d", seed, edit), c.source(t, dir))
			if got == nil {
				continue
			}
			valid++
			if previous != nil && countSharedJobs(previous, got) > 0 {
				sharing++
			}
			lastValid = c
		}
	}
	if valid < seeds*edits/2 || sharing < valid/2 {
		t.Errorf("only %d configs were valid, and %d of them reused a job", valid, sharing)
	}
}

// Random edits rarely change one particular setting, or remove the first job while that setting is in use.
func TestLoaderMatchesAFreshParseAfterEachChangeOfASetting(t *testing.T) {
	dir := t.TempDir()
	for i, choices := range settingChoices {
		for _, before := range choices {
			checker := loaderChecker{loader: Loader{jobsPerPart: 1}}
			c := newRandomConfig(rand.New(rand.NewPCG(1, 0)))
			c.settingsAbove = len(c.settings) // An edit of the jobs then does not move the defaults.
			for _, after := range choices {
				c.settings[i] = before
				checker.load(t, before, c.source(t, dir))
				c.settings[i] = after
				checker.load(t, before+" changed to "+after, c.source(t, dir))
			}
			c.settings[i] = before
			checker.load(t, before, c.source(t, dir))
			c.files[0] = c.files[0][1:]
			checker.load(t, before+" without the first job", c.source(t, dir))
		}
	}
}

// Each config has only one job under test. If any job is out of date, the Loader parses all of them, which would hide a
// missing check for another job.
func TestLoaderMatchesAFreshParseAfterAChangeOutsideTheYAML(t *testing.T) {
	changes := map[string]func(*randomConfig){
		"zone":     func(c *randomConfig) { c.zone = "America/New_York" },
		"variable": func(c *randomConfig) { c.vars = map[string]Var{"number": {Value: "2", Overridden: true}} },
		"ICS file": func(c *randomConfig) { c.holiday = 2 },
		"time":     func(c *randomConfig) { c.now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC) },
		"drop-in":  func(c *randomConfig) { c.hasDropIn = true },
	}
	dir := t.TempDir()
	for _, keys := range validJobKeys {
		original := newRandomConfig(rand.New(rand.NewPCG(1, 0)))
		original.files = [3][]string{original.files[0][:2], original.files[1][:1], {jobText("tested", keys)}}
		checker := loaderChecker{}
		for name, change := range changes {
			if checker.load(t, keys, original.source(t, dir)) == nil {
				t.Fatalf("the job is invalid: %s", keys)
			}
			changed := original
			change(&changed)
			checker.load(t, "another "+name+" for "+keys, changed.source(t, dir))
		}
	}
}

func TestLoaderMatchesAFreshParseAfterAChangeOfTheFiles(t *testing.T) {
	replaceInFirstFile := func(src *Source, from, to string) {
		src.Files[0].Content = []byte(strings.Replace(string(src.Files[0].Content), from, to, 1))
	}
	changes := map[string]func(*Source){
		"moved folder":    func(src *Source) { src.Abs = filepath.Join(src.Abs, "other") },
		"renamed file":    func(src *Source) { src.Files[2].Name = "conf/renamed.yaml" },
		"removed file":    func(src *Source) { src.Files = src.Files[:2] },
		"unreadable file": func(src *Source) { src.Files[2] = File{Name: src.Files[2].Name, Cause: "permission denied"} },
		"duplicate name":  func(src *Source) { replaceInFirstFile(src, "name: leading", "name: second") },
		"duplicate former key": func(src *Source) {
			replaceInFirstFile(src, "name: leading", "name: leading\n  renamed_from: old-renamed")
		},
	}
	dir := t.TempDir()
	c := newRandomConfig(rand.New(rand.NewPCG(1, 0)))
	c.files[2] = append(c.files[2], jobText("renamed", "plugin: other\nrenamed_from: old-NAME"))
	// With a relative plugins.dir, moving the folder would also change that setting.
	c.settings = append(slices.DeleteFunc(c.settings, func(s string) bool { return s == "plugins: {}" }), "plugins: {dir: "+dir+"}")
	c.settingsAbove = len(c.settings)
	for name, change := range changes {
		checker := loaderChecker{loader: Loader{jobsPerPart: 1}}
		if checker.load(t, "the original", c.source(t, dir)) == nil {
			t.Fatal("the original config is invalid")
		}
		src := c.source(t, dir)
		change(src)
		checker.load(t, name, src)
	}
}

func countSharedJobs(a, b *Config) (n int) {
	for _, job := range a.Jobs {
		if b.Job(job.Key) == job {
			n++
		}
	}
	return n
}

func TestLoaderParsesOnlyTheEditedPart(t *testing.T) {
	const jobs = 2000
	text := "jobs:\n"
	for i := range jobs {
		text += fmt.Sprintf("  - {name: job%d, plugin: other, every: 1h}\n", i)
	}
	var loader Loader
	load := func(text string) *Config {
		cfg, _, err := loader.LoadFrom(&Source{Files: []File{{Name: "jobs.yaml", Content: []byte(text)}}})
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	before := load(text)
	edited := load(strings.Replace(text, "job1000,", "job1000, timeout: 1m,", 1))
	if shared := countSharedJobs(before, edited); shared < jobs*3/4 || shared == jobs {
		t.Errorf("%d of %d jobs were reused", shared, jobs)
	}
	first := load("\n" + text).Jobs[0]
	if first.Pos.Line != 3 || first.Triggers[0].Schedule != before.Jobs[0].Triggers[0].Schedule {
		t.Errorf("a job that moved to line 3 is on line %d, or was parsed again", first.Pos.Line)
	}
}

// A new position in a job must be added to lineShift, and to the jobs of TestLoaderMatchesAFreshParse.
func TestLineShiftKnowsEveryPosition(t *testing.T) {
	var got []string
	seen := map[reflect.Type]bool{}
	var visit func(path string, typ reflect.Type)
	visit = func(path string, typ reflect.Type) {
		switch kind := typ.Kind(); {
		case typ == reflect.TypeFor[data.Position]() || typ == reflect.TypeFor[*data.Value]():
			got = append(got, path)
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			visit(path, typ.Elem())
		case kind == reflect.Struct && !seen[typ]:
			seen[typ] = true
			for field := range typ.Fields() {
				visit(typ.Name()+"."+field.Name, field.Type)
			}
		}
	}
	visit("", reflect.TypeFor[Job]())
	slices.Sort(got)
	want := []string{
		"DataTrigger.Own", "Job.Data", "Job.PluginPos", "Job.Pos",
		"Listener.matchPos", // Listeners are never reused.
		"Parent.Pos",
		"Problem.Pos", // Neither are jobs with refusals.
		"RequestTrigger.Data", "RequestTrigger.Own", "RequestTrigger.Pos", "Trigger.Data", "Trigger.Own", "Trigger.Pos", "keyPosition.pos",
	}
	if !slices.Equal(got, want) {
		t.Errorf("a job has the positions %q, want %q", got, want)
	}
}

func TestReusedJobsAreCheckedAgainstANewSchema(t *testing.T) {
	var loader Loader
	src := &Source{Files: []File{{Name: "jobs.yaml", Content: []byte("jobs: [{name: a, plugin: other, data: {n: 5}}]")}}}
	for _, maximum := range []int{5, 5, 4, 4, 5} {
		cfg, _, err := loader.LoadFrom(src)
		if err != nil {
			t.Fatal(err)
		}
		schema, err := data.CompileSchema(fmt.Appendf(nil, `{"properties": {"n": {"type": "integer", "maximum": %d}}}`, maximum))
		if err != nil {
			t.Fatal(err)
		}
		problems := cfg.CheckPlugins([]string{"other"}, func(string) *data.Schema { return schema })
		if accepted := len(problems) == 0; accepted != (maximum == 5) {
			t.Errorf("with a maximum of %d, the problems are %v", maximum, problems)
		}
	}
}

// The secrets in defaults.env are recorded only when a job uses them, unlike those in defaults.data.
func TestReusedJobsKeepTheSecretsOfTheirDefaults(t *testing.T) {
	settings := "defaults: {env: {TEXT: '${env:TOKEN}" + strings.Repeat("x", maxUncachedSize) + "'}}\n"
	const reused = "- {name: b, command: x}\n- {name: c, command: x}\n"
	loader := Loader{jobsPerPart: 1}
	for _, jobs := range []string{"- {name: a, command: x}\n" + reused, reused} {
		cfg, _, err := loader.LoadFrom(&Source{Files: []File{{Name: "jobs.yaml", Content: []byte(settings + "jobs:\n" + jobs)}}})
		if err != nil {
			t.Fatal(err)
		}
		if len(cfg.Secrets) != 1 {
			t.Errorf("with %d jobs, the secrets are %v", len(cfg.Jobs), cfg.Secrets)
		}
	}
}
