//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

const withheldHead = `api: {listen: "127.0.0.1:0", token: "${env:FULL_ACCESS}", read_token: "r-${env:READ_ACCESS}", plugins: [exec]}` + "\n"

var withheldEnv = []string{"FULL_ACCESS=full-0123456789", "READ_ACCESS=read-0123456789", "OTHER_ACCESS=other-0123456789"}

// installSpy adds a plugin that appends its environment to plugins/spy.env at each start.
func (s *testDir) installSpy() {
	script := "#!/bin/sh\nenv >>\"$SIDEREAL_PLUGIN_DIR/spy.env\"\nexec \"$SIDEREAL_PLUGIN_DIR/sidereal-plugin-probe\"\n"
	s.writeWithMode("plugins/sidereal-plugin-spy", strings.NewReader(script), 0o755)
}

// wantInherited checks which of withheldEnv are in NAME.env, which holds the output of env. It then removes the file.
func (s *testDir) wantInherited(name string, want ...string) {
	s.t.Helper()
	content := "\n" + readFile(s.t, s.path(name+".env"))
	var got []string
	for _, entry := range withheldEnv {
		if variable, _, _ := strings.Cut(entry, "="); strings.Contains(content, "\n"+entry+"\n") {
			got = append(got, strings.TrimSuffix(variable, "_ACCESS"))
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Errorf("%s has %v, want %v", name, got, want)
	}
	must(s.t, os.Remove(s.path(name+".env")))
}

func TestVariablesOfTheAPIAreWithheld(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, withheldHead+`listeners:
  - {name: ear, events: [run.succeeded], match: {job: plain}, command: env >ear.env}
  - {name: veto, veto: true, match: {job: plain}, command: env >veto.env}
  - {name: asks, veto: true, match: {job: added}, command: 'env >asks.env; : $READ_ACCESS'}
jobs:
  - {name: plain, command: env >plain.env, inputs: [x]}
  - {name: expands, command: 'env >expands.env; echo "${FULL_ACCESS}"'}
  - {name: list, command: [sh, -c, 'env >list.env; : $READ_ACCESS']}
  - {name: refers, command: env >refers.env, env: {COPY: "${env:FULL_ACCESS}"}}
  - {name: quoted, command: "env >quoted.env; : '$FULL_ACCESS' $FULL_ACCESS_2 # $READ_ACCESS"}
  - {name: sets, command: 'test "$FULL_ACCESS" = own', env: {FULL_ACCESS: own}}
  - {name: drop-in, plugin: spy}
`)
	s.env = withheldEnv
	s.installSpy()
	e := s.start()
	e.await(event{Event: "config.withheld", Summary: `FULL_ACCESS is withheld from jobs and plugins, because api.token refers to it; to pass it to a job, write env: {FULL_ACCESS: "${env:FULL_ACCESS}"}`})
	e.await(event{Event: "config.withheld", Summary: "READ_ACCESS is withheld"})
	s.wantInherited("plugins/spy", "OTHER")

	s.output("trigger", "plain", "--input", "x=$FULL_ACCESS ${env:FULL_ACCESS}", "--wait")
	e.await(succeeded("ear"))
	for _, name := range []string{"plain", "ear", "veto"} {
		s.wantInherited(name, "OTHER")
	}
	s.output("trigger", "sets", "--wait")
	for job, want := range map[string][]string{
		"expands": {"FULL", "OTHER"}, "list": {"READ", "OTHER"}, "refers": {"FULL", "OTHER"}, "quoted": {"OTHER"},
	} {
		s.output("trigger", job, "--wait")
		s.wantInherited(job, want...)
		s.output("try", job)
		s.wantInherited(job, want...)
	}
	e.await(event{Event: "run.output", Job: "expands", Line: "***"})

	_, err := s.client().AddJob(t.Context(), addedJob(t, `{"name": "added", "plugin": "exec", "inputs": ["x"],
		"data": {"command": "env >added.env; : $FULL_ACCESS", "env": {"READ_ACCESS": "${env:READ_ACCESS}"}}}`))
	must(t, err)
	var trigger client.NewTrigger
	must(t, json.Unmarshal([]byte(`{"job": "added", "name": "soon", "at": "now", "inputs": {"x": "${env:FULL_ACCESS}"}}`), &trigger))
	_, err = s.client().AddTrigger(t.Context(), trigger)
	must(t, err)
	e.await(succeeded("added"))
	if env := readFile(t, s.path("added.env")); strings.Contains(env, "full-0123") || strings.Contains(env, "read-0123") {
		t.Error("an added job got a token")
	}
	s.wantInherited("asks", "READ", "OTHER")
	e.stop()
}

func TestCommandsWithholdVariablesFromPlugins(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, withheldHead+"jobs: [{name: drop-in, plugin: spy}]\n")
	s.env = withheldEnv
	s.installSpy()
	for _, command := range []string{"check", "try drop-in", "schema", "plugin list", "plugin test plugins/sidereal-plugin-spy"} {
		t.Log(command)
		s.output(strings.Fields(command)...)
		s.wantInherited("plugins/spy", "OTHER")
	}
	for _, args := range [][]string{{"check"}, {"check", "--json"}} {
		out, err := s.command(built("sidereal"), args...).CombinedOutput()
		must(t, err)
		for _, want := range []string{"FULL_ACCESS is withheld", "READ_ACCESS is withheld", "${env:READ_ACCESS}"} {
			if !strings.Contains(string(out), want) {
				t.Errorf("%v does not print %q:\n%s", args, want, out)
			}
		}
	}
}

func TestReloadChangesWhatIsWithheld(t *testing.T) {
	t.Parallel()
	const jobs = `jobs:
  - {name: plain, command: env >plain.env}
  - {name: expands, command: 'env >expands.env; : $OTHER_ACCESS'}
  - {name: drop-in, plugin: spy}
  - {name: slow, at: now, command: 'until test -e go; do sleep 0.05; done'}
`
	s := newTestDir(t, withheldHead+jobs)
	s.env = withheldEnv
	s.installSpy()
	e := s.start()
	e.await(event{Event: "run.started", Job: "slow"})
	for _, job := range []string{"plain", "expands", "drop-in"} {
		s.output("trigger", job, "--wait")
	}
	s.wantInherited("plugins/spy", "OTHER")

	e.edit(strings.Replace(withheldHead, "FULL_ACCESS", "OTHER_ACCESS", 1) + jobs)
	e.await(event{Event: "config.withheld", Summary: "OTHER_ACCESS is withheld"})
	for _, job := range []string{"plain", "expands", "drop-in"} {
		s.output("trigger", job, "--wait")
	}
	s.wantInherited("plain", "FULL")
	s.wantInherited("expands", "FULL", "OTHER")
	s.wantInherited("plugins/spy", "FULL")
	s.openGate("go")
	e.await(succeeded("slow"))
	e.stop()
	if got := e.all(event{Event: "config.withheld"}); len(got) != 3 {
		t.Errorf("each variable must be named once, but the events are %v", got)
	}
}

func TestStartOnARejectedFileWithholdsItsVariablesToo(t *testing.T) {
	t.Parallel()
	const jobs = "jobs: [{name: plain, command: env >plain.env}, {name: drop-in, plugin: spy}]\n"
	s := newTestDir(t, `api: {token: "${env:READ_ACCESS}"}`+"\n"+jobs)
	s.installSpy()
	s.start().stop()

	s.env = withheldEnv
	s.write("jobs.yaml", `api: {token: "${env:FULL_ACCESS}"}`+"\nmistake: true\n"+jobs)
	e := s.start()
	s.output("trigger", "plain", "--wait")
	s.wantInherited("plain", "OTHER")
	s.wantInherited("plugins/spy", "OTHER")
	e.stop()
}

func TestAnotherUserGetsAWithheldVariableOnlyFromEnv(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		skipUnlessCI(t, "only root can change user")
	}
	s := newTestDir(t, withheldHead+`defaults: {dir: /}
jobs:
  - {name: expands, user: nobody, command: 'test -z "$FULL_ACCESS"'}
  - {name: given, user: nobody, command: 'test -n "$FULL_ACCESS"', env: {FULL_ACCESS: "${env:FULL_ACCESS}"}}
  - {name: same, user: root, command: 'test -n "$FULL_ACCESS"'}
`)
	s.env = withheldEnv
	for _, job := range []string{"expands", "given", "same"} {
		s.output("try", job)
	}
}

func TestClusterWithholdsTheStoreURLAndEachNodesToken(t *testing.T) {
	t.Parallel()
	const jobs = clusterHead + defaultStore + "jobs: [{name: dump, command: env >../dump.env}]\n"
	f := newTestCluster(t)
	f.env = append(f.env, withheldEnv...)
	first := f.add("first", withheldHead+jobs, f.db)
	second := f.add("second", jobs+"# No api here.\n", f.db)
	first.await(event{Event: "config.withheld", Summary: "STORE_URL is withheld from jobs and plugins, because store.url refers to it"})
	first.await(loaded())
	first.await(loaded())
	second.stop()

	// The active revision has no api section, but this node's own file has one.
	first.runCLI("trigger", "dump", "--wait")
	if strings.Contains(readFile(t, f.path("dump.env")), "STORE_URL=") {
		t.Error("a job inherited the store's URL")
	}
	f.wantInherited("dump", "OTHER")
	first.stop()
}
