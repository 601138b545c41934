package config

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

var update = flag.Bool("update", false, "rewrite the want files in testdata, and the key tables in the docs")

// TestCases loads each folder of each archive in testdata. Its file named want
// holds the problems, or else the config and its warnings.
func TestCases(t *testing.T) {
	t.Setenv("TZ", "UTC")
	for name, archive := range archives(t) {
		for i, f := range archive.Files {
			if path.Base(f.Name) != "want" {
				continue
			}
			t.Run(filepath.Base(name)+"/"+path.Dir(f.Name), func(t *testing.T) {
				got := runCase(t, archive, path.Dir(f.Name)+"/")
				if *update {
					archive.Files[i].Data = []byte(got + "\n\n")
				} else if want := strings.TrimSpace(string(f.Data)); got != want {
					t.Errorf("got\n%s\nwant\n%s", got, want)
				}
			})
		}
		if *update {
			write(t, name, string(txtar.Format(archive)))
		}
	}
}

func archives(t testing.TB) map[string]*txtar.Archive {
	names, _ := filepath.Glob("testdata/*.txtar")
	if len(names) == 0 {
		t.Fatal("no archives in testdata")
	}
	all := map[string]*txtar.Archive{}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		must(t, err)
		all[name] = archive
	}
	return all
}

func runCase(t *testing.T, archive *txtar.Archive, prefix string) string {
	dir := t.TempDir()
	t.Chdir(dir)
	target := "jobs.yaml"
	for _, f := range archive.Files {
		if name, ok := strings.CutPrefix(f.Name, prefix); ok {
			write(t, name, string(f.Data))
			if strings.HasPrefix(name, "conf/") {
				target = "conf"
			}
		}
	}
	cfg, src, err := Load(target)
	got := outcome(t, cfg, err)

	// Parsing the Source must give the same result without the files.
	kept, err := json.Marshal(src)
	must(t, err)
	must(t, os.RemoveAll(target))
	src = nil
	must(t, json.Unmarshal(kept, &src))
	cfg, err = Parse(src)
	if again := outcome(t, cfg, err); again != got {
		t.Errorf("from the Source:\n%s\nfrom the files:\n%s", again, got)
	}
	return strings.ReplaceAll(got, dir, "$DIR")
}

func outcome(t *testing.T, cfg *Config, err error) string {
	problems, ok := errors.AsType[Problems](err)
	if err != nil && !ok {
		t.Fatalf("the error is a %T", err)
	}
	if cfg != nil {
		problems = problems.Merge(cfg.CheckPlugins([]string{"docker", "exec", "remind", "any", "http", "mail", "sql"}, schemas(t)))
	}
	if len(problems) > 0 {
		return problems.Error()
	}
	lines := describe(cfg)
	for _, w := range cfg.Warnings(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)) {
		lines = append(lines, "warning: "+w.Error())
	}
	return strings.Join(lines, "\n")
}

func schemas(t *testing.T) func(string) *data.Schema {
	return func(plugin string) *data.Schema {
		text, ok := map[string]string{
			"exec":   `{"type": "object", "required": ["command"]}`,
			"remind": `{"type": "object", "required": ["task"], "additionalProperties": false, "properties": {"task": {"type": "string"}, "count": {"type": "integer"}}}`,
		}[plugin]
		if !ok {
			return nil
		}
		schema, err := data.CompileSchema([]byte(text))
		must(t, err)
		return schema
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(content), 0o644))
}

func parseText(text string) (*Config, error) {
	return Parse(&Source{Path: "jobs.yaml", Abs: "/etc/jobs.yaml", Files: []File{{Name: "jobs.yaml", Content: []byte(text)}}})
}

func FuzzParse(f *testing.F) {
	for _, archive := range archives(f) {
		for _, file := range archive.Files {
			if strings.HasSuffix(file.Name, ".yaml") {
				f.Add(string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := parseText(text)
		problems, _ := errors.AsType[Problems](err)
		if err == nil {
			problems = cfg.Warnings(time.Now())
			checkInvariants(t, cfg)
		}
		if cfg != nil {
			problems = problems.Merge(cfg.CheckPlugins([]string{"exec"}, schemas(t)))
		}
		for _, p := range problems {
			if p.Pos.File == "" || p.Cause == "" || p.Remedy == "" || strings.Contains(p.Error(), "\n") {
				t.Errorf("malformed problem %#v", p)
			}
		}
	})
}

// checkInvariants checks the properties of a valid Config that the engine relies on.
func checkInvariants(t *testing.T, cfg *Config) {
	var keys []string
	for _, job := range cfg.Jobs {
		if job.Key == "" || job.Plugin == "" || cfg.Pools[job.Pool] < 1 || job.Timeout < 0 || slices.Contains(keys, job.Key) {
			t.Errorf("bad job %+v", job)
		}
		if r := job.Retry; job.Digest == 0 || job.Overlap == "" || (job.Pool == ListenerPool) != (job.Listener != nil) ||
			r != (Retry{}) && (r.Attempts < 1 || r.Multiplier < 1 || r.MaxDelay < r.Delay) {
			t.Errorf("bad job %+v", job)
		}
		for _, after := range job.After {
			if len(after.Statuses) == 0 || !slices.ContainsFunc(cfg.Jobs, func(j *Job) bool { return j.Key == after.Parents[0].Job && j != job }) {
				t.Errorf("bad after %+v", after)
			}
		}
		keys = append(keys, job.Key)
		for _, trigger := range job.Triggers {
			if trigger.Schedule == nil || trigger.Misfire == "" || trigger.Misfire == misfireSmart || trigger.Jitter < 0 {
				t.Errorf("bad trigger %+v", trigger)
			}
		}
	}
}
