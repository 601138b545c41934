package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/exec"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// failer is a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// loadTime is a Monday.
func loadTime() time.Time { return time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC) }

func options() Options {
	return Options{Now: loadTime(), Local: time.UTC, Machine: testMachine{}}
}

// testMachine has a fixed set of users and programs, so that the hints are the same everywhere.
type testMachine struct{}

func (testMachine) Home(user string) (string, bool) {
	return "/home/" + user, slices.Contains([]string{"root", "www", "www-data", "nobody", "mail", "git"}, user)
}

func (testMachine) HasPath(dir string) bool { return dir != "/home/nobody" }

func (testMachine) HasProgram(name string) bool {
	return slices.Contains([]string{"cat", "curl", "rsync", "mail", "git"}, name)
}

func convert(format Format, source string) (*Result, error) {
	return Import(format, []File{{Name: "in", Content: []byte(source)}}, options())
}

// load imports a source, and reads the result as a scheduler in UTC would.
func load(t failer, format Format, source string) (*config.Config, *Result) {
	t.Helper()
	result, err := convert(format, source)
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, source)
	}
	files := []config.File{{Name: "jobs.yaml", Content: result.YAML}, {Name: "zone.yaml", Content: []byte("scheduler: {timezone: UTC}")}}
	cfg, err := config.Parse(&config.Source{Folder: true, Files: files, ReadAt: loadTime()})
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, result.YAML)
	}
	return cfg, result
}

// refused requires the import to fail with an error that starts as given.
func refused(t *testing.T, format Format, source, want string) {
	t.Helper()
	_, err := convert(format, source)
	if _, ok := errors.AsType[config.Problems](err); !ok || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("%.200q gave %.300v, want %s", source, err, want)
	}
}

// warned requires an import to have a warning that starts as given.
func warned(t *testing.T, format Format, source, want string) {
	t.Helper()
	if _, result := load(t, format, source); !strings.Contains("\n"+result.Warnings.Error(), "\n"+want) {
		t.Errorf("%q has no warning %q:\n%v", source, want, result.Warnings)
	}
}

// notWarned requires an import to have no warning that contains the text.
func notWarned(t *testing.T, format Format, source, text string) {
	t.Helper()
	if _, result := load(t, format, source); strings.Contains(result.Warnings.Error(), text) {
		t.Errorf("%q has a warning with %q:\n%v", source, text, result.Warnings)
	}
}

// rendered is the JSON that a plugin gets, where a variable's value is its name in brackets.
func rendered(t failer, v *data.Value) []byte {
	t.Helper()
	text, err := new(data.Schema).Render(v, func(r data.Ref) (string, error) {
		if r.Default != "" {
			return r.Default, nil
		}
		return fmt.Sprintf("<%s>", r.Name), nil
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return text
}

func execData(t failer, job *config.Job) *exec.Job {
	t.Helper()
	command := new(exec.Job)
	if err := json.Unmarshal(rendered(t, job.Data), command); err != nil {
		t.Fatalf("%v", err)
	}
	return command
}

// execute runs a job's command, and returns all that it printed.
func execute(t *testing.T, job *config.Job) (string, error) {
	t.Helper()
	out, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	runErr := execData(t, job).Run(t.Context(), &sdk.Run{Dir: t.TempDir(), Stdout: out, Stderr: out})
	printed, err := os.ReadFile(out.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(printed), runErr
}

// coming lists a trigger's first n times, from its load on.
func coming(trigger *config.Trigger, n int) string {
	var all []string
	times := trigger.Schedule.Bind(loadTime())
	for at, ok := times.Next(loadTime().Add(-time.Millisecond)); ok && len(all) < n; at, ok = times.Next(at) {
		all = append(all, at.Format("06-01-02 15:04:05.999"))
	}
	return strings.Join(all, ", ")
}
