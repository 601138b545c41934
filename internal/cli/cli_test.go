package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// succeed runs a command in process, and returns its stdout.
func succeed(t testing.TB, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if status := execute(args, &stdout, &stderr); status != exitOK {
		t.Fatalf("sidereal %q exits with %d:\n%s", args, status, &stderr)
	}
	return stdout.String()
}

func writeConfig(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func decodeLines[T any](t testing.TB, text string) (all []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var one T
		if err := json.Unmarshal([]byte(line), &one); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		all = append(all, one)
	}
	return all
}

func eachFlag(visit func(cmd *cobra.Command, f *pflag.Flag, variable string)) {
	for commands := newRoot(&console{}).Commands(); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		cmd := commands[0]
		cmd.Flags().VisitAll(func(f *pflag.Flag) { visit(cmd, f, strings.Join(f.Annotations[variableKey], "")) })
	}
}

// A job's command may call sidereal, so what it is told of its run must set no flag.
func TestFlagVariablesAreNotThoseOfARun(t *testing.T) {
	ofARun := regexp.MustCompile(`^SIDEREAL_(JOB|PARTITION|TRIGGER|RUN|(SCHEDULED|PREVIOUS|LAST_SUCCESS)_AT|ATTEMPT|RECOVERING|(STATE|WATCH)_FILE|EVENT|(DATA|INPUT)_.*)$`)
	eachFlag(func(cmd *cobra.Command, f *pflag.Flag, variable string) {
		ofAPlugin := variable == proto.CookieVar || variable == proto.LifelineVar || variable == proto.DirVar
		lacking := variable == "" && f.Name != "var" && !ofARun.MatchString("SIDEREAL_"+strings.ToUpper(f.Name))
		if lacking || ofARun.MatchString(variable) || ofAPlugin {
			t.Errorf("%s --%s has the variable %q", cmd.Name(), f.Name, variable)
		}
	})
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range newRoot(&console{}).Commands() {
		if help := succeed(t, cmd.Name(), "--help"); !cmd.Hidden && !strings.Contains(help, "Examples:\n") {
			t.Errorf("the help of %s has no examples:\n%s", cmd.Name(), help)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, os.ErrInvalid }

func TestLostOutputFailsTheCommand(t *testing.T) {
	path := writeConfig(t, "jobs: [{name: a, command: x, every: 10ms}]")
	for _, args := range [][]string{
		{"version"},
		{"next", "-f", path},
		{"simulate", "-f", path, "--until", "+3650d", "--json"}, // This would not end if it went on.
		{"simulate", "-f", path, "--until", "+3650d", "--lines", "0"},
	} {
		var stderr bytes.Buffer
		if status := execute(args, fullDisk{}, &stderr); status != exitFailed || !strings.Contains(stderr.String(), os.ErrInvalid.Error()) {
			t.Errorf("%q exits with %d: %s", args, status, &stderr)
		}
	}
}
