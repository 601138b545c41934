package worker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestEnvFiles(t *testing.T) {
	t.Setenv("INHERITED", "inherited")
	t.Setenv("A", "the scheduler's")
	t.Setenv("WITHHELD", "withheld")
	f := newFixture(t)
	f.opts.Plugins.Withhold([]string{"WITHHELD"})
	start := f.load(t, `
defaults: {env_file: [first.env, second.env]}
jobs: [{name: a, env: {OWN: "${env:UNSET:-job}"}, command: 'echo "$A|$B|$C|$OWN|$LITERAL|$DB_PASSWORD|$URL|$LEAK"'}]`)
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want := func(line string) {
		t.Helper()
		if result := f.run(t, start); result.Status != model.Succeeded || strings.Join(texts(result.Output), "\n") != line {
			t.Errorf("got %q, %s; want %q", texts(result.Output), result.Error, line)
		}
	}
	write("first.env", "A=first\nB=first\nOWN=file\nLITERAL='${env:WITHHELD} $${x}'\nDB_PASSWORD=correct-horse\nURL=db://app:battery-staple@db\nLEAK=${WITHHELD:-}\n")
	if result := f.run(t, start); result.Status != model.Failed || !strings.Contains(result.Error, "cannot read the env_file second.env") {
		t.Errorf("with a missing file, got %s: %s", result.Status, result.Error)
	}
	write("second.env", "B=second\nC=$OWN-$INHERITED-$B\n")
	want("first|second|job-inherited-second|job|${env:WITHHELD} $${x}|***|db://app:***@db|")
	write("first.env", "A=edited$UNSET\n")
	want("line 1 of the env_file first.env uses a variable that is not set, so that part of the value is empty; " +
		"if the $ is literal, put the value in single quotes\nedited|second|job-inherited-second|job||||")
}
