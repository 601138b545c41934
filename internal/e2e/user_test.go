//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestAnotherUserCanOpenTheStandardStreams(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newTestDir(t, `
jobs:
  - {name: key, user: "54321", dir: /, stdin: in, command: 'cat /dev/stdin > /dev/stdout; echo " as $(id -u)"; echo > /dev/stderr'}
  - {name: itself, dir: /, command: [setpriv, --reuid=54321, sh, -ec, 'echo > /dev/stderr; echo out > /dev/stdout']}
`)
	for job, want := range map[string]string{"key": "in as 54321", "itself": "out"} {
		if got := s.output("try", job); !strings.Contains(got, want) {
			t.Errorf("%s printed %q", job, got)
		}
	}
}

func TestAnotherUserGetsALoginEnvironment(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newTestDir(t, `
jobs:
  - {name: other, user: "54321", dir: /, env: {OWN: x, PASSED: "${env:SHARED}"}, command: [env]}
  - {name: same, user: root, command: [printenv, ENGINES]}
`)
	s.env = []string{"ENGINES=private", "SHARED=on purpose", "TZ=Asia/Tokyo"}
	got := "\n" + s.output("try", "other")
	for _, want := range []string{"HOME=/\n", "USER=54321\n", "LOGNAME=54321\n", "SHELL=/bin/sh\n", "PATH=/usr/local/sbin:", "TZ=Asia/Tokyo\n", "OWN=x\n", "PASSED=", "SIDEREAL_JOB=other\n"} {
		if !strings.Contains(got, "\n"+want) {
			t.Errorf("no %q in:%s", want, got)
		}
	}
	if strings.Contains(got, "ENGINES") || strings.Contains(got, "SHARED") {
		t.Errorf("the engine's variables are in:%s", got)
	}
	if got := s.output("try", "same"); !strings.Contains(got, "private") {
		t.Errorf("the engine's own user got %q", got)
	}
}

func TestAnEmptyUserDoesNotRunAsTheEngine(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, `
jobs:
  - {name: reference, at: startup, user: "${env:ACCOUNT}", command: "true"}
  - {name: blank, at: startup, data: {user: }, command: "true"}
`)
	s.env = []string{"ACCOUNT="}
	e := s.start()
	e.await(event{Event: "run.failed", Job: "reference", Error: "user is empty"})
	e.await(event{Event: "run.failed", Job: "blank", Error: "user is empty"})
	e.stop()
}
