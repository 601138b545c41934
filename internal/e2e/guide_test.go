//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// guideBlocks returns the code blocks in one language from one section of the guide.
func guideBlocks(t *testing.T, heading, language string) []string {
	t.Helper()
	_, section, found := strings.Cut(readFile(t, repository, "docs/guide.md"), "# "+heading+"\n")
	if !found {
		t.Fatalf("the guide has no section %q", heading)
	}
	section, _, _ = strings.Cut(section, "\n##")
	var blocks []string
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// TestGuide runs the guide's files and commands, up to the section on deployment.
func TestGuide(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs(repository)
	must(t, err)
	s := newTestDir(t, guideBlocks(t, "Run a first job", "yaml")[0])
	s.env = append(s.env, "PATH="+binDir+":"+os.Getenv("PATH"), "GOPROXY=off", "GOWORK=off", "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false")
	chat := s.hook("CHAT")
	toLocal := strings.NewReplacer("~/sidereal", checkout, "https://chat.example.com/hooks/ops", chat.url)

	// Some steps are meant to fail, so only the output is checked.
	expectOutput := func(script string, wanted ...string) {
		t.Helper()
		out, _ := s.command("sh", "-c", toLocal.Replace(script)).CombinedOutput()
		for _, want := range wanted {
			if !strings.Contains(string(out), want) {
				t.Fatalf("%s\nprinted no %q in:\n%s", script, want, out)
			}
		}
	}

	e := s.start()
	e.await(succeeded("hello"))
	expectOutput(guideBlocks(t, "Run a first job", "sh")[2], "succeeded", "Hello from hello")

	jobs := guideBlocks(t, "Schedule a backup", "yaml")[0]
	e.edit(jobs)
	command, times, _ := strings.Cut(guideBlocks(t, "Schedule a backup", "console")[0], "\n")
	expectOutput(strings.TrimPrefix(command, "$ "), times)
	s.write("jobs.yaml", jobs+"    timeot: 1h\n")
	e.await(rejected("timeot"))
	expectOutput("sidereal check", guideBlocks(t, "Make a mistake", "text")[0])
	e.edit(jobs)

	steps := guideBlocks(t, "Find out what went wrong", "sh")
	expectOutput(steps[0], "exit status")
	expectOutput(steps[1], ".tar.gz")
	expectOutput(steps[2], "added")

	e.edit(guideBlocks(t, "Handle failures", "yaml")[0])
	expectOutput(guideBlocks(t, "Handle failures", "sh")[0], "exit status")
	e.await(event{Event: "run.retrying", Job: "backup"})
	expectOutput(guideBlocks(t, "When a job cannot start on time", "sh")[0], "(down)")

	jobs = guideBlocks(t, "Run one job after another", "yaml")[0]
	e.edit(jobs)
	expectOutput(guideBlocks(t, "Run one job after another", "sh")[0], "copy")
	e.await(succeeded("copy"))
	expectOutput("ls offsite", ".tar.gz")

	e.edit(jobs + guideBlocks(t, "Send alerts", "yaml")[0])
	expectOutput(guideBlocks(t, "Send alerts", "sh")[0], "backup is failing")
	e.await(event{Event: "run.succeeded", Job: "alert", Trigger: "job.healthy"})
	expectOutput("cat alerts.log", "backup is healthy")

	listeners := guideBlocks(t, "Post to a chat channel", "yaml")[0]
	e.edit(jobs + listeners)
	expectOutput(guideBlocks(t, "Post to a chat channel", "sh")[0], "succeeded")
	chat.awaitText(s, "sample")

	steps = guideBlocks(t, "Write a plugin", "sh")
	s.shell(toLocal.Replace(steps[0]) + "rm greet/main_test.go")
	s.write("greet/main.go", guideBlocks(t, "Write a plugin", "go")[0])
	s.shell(steps[1])
	e.await(event{Event: "plugin.loaded", Plugin: "greet"})
	e.edit(jobs + strings.TrimPrefix(guideBlocks(t, "Write a plugin", "yaml")[0], "jobs:\n") + listeners)
	expectOutput(steps[2], "Hello, Ada. This is greeting 1.", "Hello, Ada. This is greeting 2.", `"count"`)
}
