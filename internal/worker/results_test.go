package worker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

func TestResultsAndSkipsReachTheEngine(t *testing.T) {
	t.Setenv("RESULT_SECRET", "hunter2=hunter2")
	r := newFixture(t)
	for script, want := range map[string]string{
		`echo a=1`:                 `succeeded "" map[a:1] false`,
		`echo a=1; echo skip=true`: `skipped "nothing-to-do" map[a:1] false`,
		`echo skip=true; exit 1`:   `failed "error" map[] false`,
		`echo "a=x${T}x"`:          `failed "error" map[] true`,
		`echo "$T"`:                `failed "error" map[] true`,
	} {
		script := `exec >"$SIDEREAL_RESULT_FILE"; ` + script
		got := r.run(t, r.load(t, `jobs: [{name: a, env: {T: "${env:RESULT_SECRET}"}, command: '`+script+`'}]`))
		if fmt.Sprintf("%s %q %v %t", got.RecordedStatus(), got.Reason, got.Results, got.Permanent) != want || strings.Contains(got.Error, "hunter2") {
			t.Errorf("%s: %+v", script, got)
		}
	}
}

func TestAVetoListenerCannotSkip(t *testing.T) {
	r := newFixture(t)
	start := r.load(t, `{jobs: [{name: a, command: x}], listeners: [{name: v, veto: true, command: 'echo skip=true >"$SIDEREAL_RESULT_FILE"'}]}`)
	start.Vetoes = []*config.Job{r.cfg.Job("v")}
	if got := r.run(t, start); got.Status != model.Failed || !strings.Contains(got.Error, "cannot skip") {
		t.Errorf("got %+v", got)
	}
}

func TestAfterReferences(t *testing.T) {
	r := newFixture(t)
	results := map[string]string{"file": "${env:HOME} $(x)", "empty": ""}
	for _, c := range []struct{ ref, storedUnder, want string }{
		{"get.v2.file", "g/get.v2", "[${env:HOME} $(x)]"},
		{"g/get.v2.file", "old", "[${env:HOME} $(x)]"},
		{"get.v2.empty", "g/get.v2", "[]"},
		{"get.v2.empty:-d", "g/get.v2", "[d]"},
		{"get.v2.file:-d", "other", "[d]"},
		{"get.v2.fiel", "g/get.v2", `true ${after:get.v2.fiel} has no value, because this run got no result "fiel" from get.v2; did you mean "file"?`},
		{"get.v2.file", "other", `true ${after:get.v2.file} has no value, because this run got no result "file" from get.v2; set it in get.v2`},
	} {
		start := r.load(t, `jobs:
  - {name: load, group: g, after: get.v2, command: [echo, "[${after:`+c.ref+`}]"]}
  - {name: get.v2, group: g, renamed_from: old, command: x}`)
		start.ParentResults = model.ParentResults{c.storedUnder: results}
		result := r.run(t, start)
		got := strings.Join(texts(result.Output), "")
		if result.Status != model.Succeeded {
			got = fmt.Sprint(result.Permanent, " ", result.Error)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.ref, got, c.want)
		}
	}
}
