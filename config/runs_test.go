package config

import (
	"fmt"
	"go/ast"
	goparser "go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestEventNamesMatchTheEngine(t *testing.T) {
	file, err := goparser.ParseFile(token.NewFileSet(), "../engine/event/event.go", nil, 0)
	must(t, err)
	var kinds []string
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Kind" {
			kind, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			must(t, err)
			kinds = append(kinds, kind)
		}
	}
	names := append(EventNames(), outputEvent)
	slices.Sort(names)
	slices.Sort(kinds)
	if !slices.Equal(names, kinds) {
		t.Errorf("config has %v\nengine has %v", names, kinds)
	}
}

func TestDifferentJobsHaveDifferentDigests(t *testing.T) {
	const others = "{name: b, command: x}, {name: c, command: x}"
	forms := map[string][]string{
		"calendars: {k: {}}\njobs: [{name: a, command: x, %s}, " + others + "]": {
			"", "overlap: skip", "recover: true", "paused: true", "inputs: a", "inputs: b", "expect_success_within: 1h",
			"ping: http://a", "ping: http://b", "priority: 1", "retry: 2", "retry: 3", "retry: {attempts: 2, delay: 1s}",
			"retry: {attempts: 2, multiplier: 3}", "retry: {attempts: 2, max_delay: 1h}", "data: {a: }", "data: {a: ~}",
			"timezone: UTC", "exclude: k", "exclude: k, on_excluded: later", "misfire: skip", "jitter: 1s",
			"after: b", "after: c", "after: [b, c]", "after: {job: b, status: failed}", "triggers: {after: b, name: n}", "triggers: {after: c, name: n}",
			"triggers: {after: b, priority: 1}", "triggers: {after: b, data: {a: 1}}",
			"watch: a", "watch: b", "watch: a, settle: 1s", "triggers: {watch: a, name: n}", "triggers: {watch: b, name: n}",
		},
		"jobs: []\nlisteners: [{name: a, command: x, events: job.failing, %s}]": {
			"", "backlog: 1", "overlap: allow", "retry: 2", "timeout: 1s", "paused: true", "description: d",
			"match: {job: a}", "match: {group: a}", "match: {trigger: a}", "except: {job: a}", "except: {group: a}", "except: {trigger: a}",
		},
		"jobs: []\nlisteners: [{name: a, command: x, %s}]": {"events: job.healthy", "veto: true"},
	}
	seen := map[uint64]string{}
	for form, edits := range forms {
		for _, edit := range edits {
			text := fmt.Sprintf(form, edit)
			digest := mustParse(t, text).Jobs[0].Digest
			if other, taken := seen[digest]; taken {
				t.Errorf("one digest for\n%s\nand\n%s", other, text)
			}
			seen[digest] = text
		}
	}
}

func TestSpellingIsNotInTheDigest(t *testing.T) {
	const form = "defaults: {group: g}\njobs: [{name: a, command: x, %s}, {name: b, command: x}, {name: c, command: x}]"
	for _, pair := range [][2]string{
		{"", "overlap: wait, recover: no, priority: 5, inputs: []"},
		{"retry: 3", "retry: {attempts: 3, delay: 10s, multiplier: 2.0}"},
		{"inputs: [a, b]", "inputs: [b, a]"},
		{"after: [b, c]", "triggers: [{after: g/c}, {after: {job: b, status: succeeded}}]"},
		{"watch: in/*", "watch: ./in/*, settle: 2000ms"},
	} {
		if a, b := mustParse(t, fmt.Sprintf(form, pair[0])), mustParse(t, fmt.Sprintf(form, pair[1])); a.Jobs[0].Digest != b.Jobs[0].Digest {
			t.Errorf("%q and %q differ", pair[0], pair[1])
		}
	}
}

func TestLongChain(t *testing.T) {
	const jobs = 20_000
	var text strings.Builder
	text.WriteString("jobs:\n")
	for i := range jobs {
		fmt.Fprintf(&text, "- {name: %d, command: x, after: %d}\n", i, i+1)
	}
	mustParse(t, text.String()+"- {name: 20000, command: x}")
	_, err := parseText(text.String() + "- {name: 20000, command: x, after: 0}")
	const want = `jobs.yaml:20002:36: these after triggers form a cycle: "20000" after "0" after "1" after "2" after "3" ` +
		`after "4" after "5" after "6" after "7" after "8" after "9" after … after "20000"; remove one of these triggers`
	if fmt.Sprint(err) != want {
		t.Errorf("got %.500v", err)
	}
}

func TestConfigFolderIsNotTreatedAsAGlob(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `[prod] *\`)
	write(t, filepath.Join(dir, "jobs.yaml"), "jobs: [{name: a, command: x, watch: in/*.csv}]")
	file := filepath.Join(dir, "in", "a.csv")
	write(t, file, "")
	cfg, _, err := Load(filepath.Join(dir, "jobs.yaml"))
	must(t, err)
	if found, err := filepath.Glob(cfg.Jobs[0].Watches[0].Glob); !slices.Equal(found, []string{file}) {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestListenerMatches(t *testing.T) {
	l := mustParse(t, `{jobs: [], listeners: {name: l, command: x, veto: true, match: {job: ["back*", g/a]}, except: {group: test, trigger: night}}}`).Jobs[0].Listener
	for address, want := range map[string]bool{
		":": true, "backup:": true, "ops/backup:night": true, "g/a:": true, "h/a:": false, "test/backup:day": true, "test/backup:eu/night": false,
	} {
		if job, trigger, _ := strings.Cut(address, ":"); l.Matches(job, trigger) != want {
			t.Errorf("Matches(%s) is not %v", address, want)
		}
	}
}

func TestNeedsRestart(t *testing.T) {
	plain := mustParse(t, "jobs: []")
	set := mustParse(t, "jobs: []\nscheduler: {name: b}\nstore: {type: memory}")
	const remedy = "; restart the scheduler to apply this change, or undo it"
	for _, c := range []struct {
		from, to *Config
		want     string
	}{
		{plain, set, `jobs.yaml:2:19: scheduler.name has changed from "sidereal"` + remedy + "\njobs.yaml:3:15: store has changed from sqlite" + remedy},
		{set, plain, `jobs.yaml:1:1: scheduler.name has changed from "b"` + remedy + "\njobs.yaml:1:1: store has changed from memory" + remedy},
		{plain, mustParse(t, "jobs: []\napi: {listen: ':1', tls: {cert: a, key: b}}"), ""},
	} {
		if got := c.to.NeedsRestart(c.from).Error(); got != c.want {
			t.Errorf(" got %s\nwant %s", got, c.want)
		}
	}
}
