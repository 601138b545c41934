//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestSecretsAreMaskedInAnySpellingAndWithoutAReference(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs:
  - name: print
    at: startup
    command: cat spellings; echo "$PGPASSWORD $INHERITED_URL $TYPED_URL $TOKEN_TTL $USE_SECRET"; echo in-a-reference
    env: {A: "${env:CREDENTIAL}", B: "${env:REFERENCED_URL}", TYPED_URL: "redis://:typed-password@cache"}
`)
	s.env = []string{
		"CREDENTIAL=abc/def+(g)=", "PGPASSWORD=hunter2", "TOKEN_TTL=3600000", "USE_SECRET=true",
		"INHERITED_URL=postgres://app:in-a-url@db", "REFERENCED_URL=postgres://app:in-a-reference@db",
	}
	s.write("spellings", `abc/def%2B(g)%3D abc%2fdef%2b%28g%29%3d abc\/def\u002B(g)\u003d`+"\n")
	e := s.start()
	e.await(succeeded("print"))
	kept := s.output("logs", "print")
	for _, line := range []string{"*** *** ***", "*** postgres://app:***@db redis://:***@cache 3600000 true"} {
		e.await(event{Event: "run.output", Line: line})
		if !strings.Contains(kept, line) || strings.Contains(kept, "in-a-reference") {
			t.Errorf("the stored output is\n%s", kept)
		}
	}
}

func TestAnInheritedSecretIsMaskedInErrorsAndRefusesNothing(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs:
  - {name: fails, at: startup, plugin: probe, data: {do: fail, say: postgres}}
  - name: import
    watch: in/*
    settle: 50ms
    command: echo '{"engine":"postgres","owner":"reports"}' > "$SIDEREAL_STATE_FILE"
`)
	s.env = []string{"POSTGRES_PASSWORD=postgres", "DATABASE_URL=postgres://app:reports@db"}
	s.write("in/postgres-reports.csv", "")
	e := s.start()
	e.await(event{Event: "run.failed", Job: "fails", Error: "failed with ***"})
	e.await(succeeded("import"))
	if state := s.output("state", "import"); !strings.Contains(state, `"postgres"`) || !strings.Contains(state, `"reports"`) {
		t.Errorf("the state is %s", state)
	}
}

func TestURLPasswordsOfAddedJobsAndShortOnesAreMasked(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, "api: {plugins: [exec]}\njobs: []\n")
	e := s.start()
	_, err := s.client().AddJob(t.Context(), addedJob(t, `{"name": "added", "plugin": "exec",
		"data": {"command": "echo $A $B; exit 1", "env": {"A": "postgres://app:added-password@db", "B": "amqp://guest:guest@mq"}}}`))
	must(t, err)
	s.output("trigger", "added")
	const masked = "postgres://app:***@db amqp***mq"
	e.await(event{Event: "run.output", Line: masked})
	e.await(event{Event: "run.failed", Error: masked})
}

func TestASecretThatIsTypedIntoEnvIsMasked(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `jobs:
  - {name: fails, at: startup, env: {PGPASSWORD: typed-password, PGHOST: typed-host}, command: 'echo $PGHOST $PGPASSWORD; exit 1'}
`)
	s.start().await(event{Event: "run.failed", Error: "typed-host ***"})
}
