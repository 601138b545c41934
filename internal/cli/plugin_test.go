package cli

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost/conform"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// wantPluginFailure runs a plugin command that must exit with a status, and print the parts.
func wantPluginFailure(t *testing.T, status int, args []string, parts ...string) {
	t.Helper()
	var out bytes.Buffer
	got := execute(append([]string{"plugin"}, args...), &out, &out)
	for _, part := range parts {
		if got != status || !strings.Contains(out.String(), part) {
			t.Errorf("plugin %q exits with %d, want %d and %q:\n%s", args, got, status, part, &out)
		}
	}
}

func wantConformance(t *testing.T, args ...string) {
	t.Helper()
	findings := decodeLines[conform.Finding](t, succeed(t, append([]string{"plugin", "test", "--json"}, args...)...))
	for _, f := range findings {
		if f.Status != conform.Passed {
			t.Error(f)
		}
	}
	if len(findings) == 0 {
		t.Error("nothing was checked")
	}
}

func TestPluginNewBuildsPassesAndRuns(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	advice := succeed(t, "plugin", "new", "my-job", "--sdk", checkout)
	wantPluginFailure(t, exitFailed, []string{"new", "my-job", "--sdk", checkout}, "my-job already exists")
	t.Chdir("my-job")
	for _, step := range regexp.MustCompile(`(?m)^  go (.*)$`).FindAllStringSubmatch(advice, -1) {
		cmd := exec.Command("go", strings.Fields(step[1])...)
		cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off", "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", step[1], err, out)
		}
	}
	const binary = "plugins/sidereal-plugin-my-job"
	if err := os.Chmod(binary, 0o755); err != nil { // Whatever the umask.
		t.Fatal(err)
	}
	wantConformance(t, binary)
	wantPluginFailure(t, exitFailed, []string{"test", binary, "--data", `{"naem": "x"}`}, "FAIL  data", "naem", "skip  run", "failed 1 check")
	succeed(t, "check")
	if list := succeed(t, "plugin", "list"); !regexp.MustCompile(`(?m)^my-job +drop-in +\S+ +name$`).MatchString(list) {
		t.Errorf("the list is\n%s", list)
	}

	h, err := pluginhost.New(pluginhost.Options{CopyDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	p, err := h.Describe(t.Context(), "plugins", "my-job")
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	success, err := p.Run(t.Context(), &proto.Start{State: []byte(`{"greetings":6}`)}, pluginhost.RunOptions{
		OnOutput: func(_ proto.Output_Stream, chunk []byte) { out.Write(chunk) },
	})
	if out.String() != "hello, world (greeting 7)\n" || string(success.State) != `{"greetings":7}` {
		t.Errorf("as a drop-in it gives %q, %s, %v", &out, success.State, err)
	}
}

func TestPluginNewInPythonPassesAndRuns(t *testing.T) {
	if err := exec.Command("/usr/bin/python3", "-c", "import grpc, google.protobuf").Run(); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("python3-grpcio and python3-protobuf are not installed")
		}
		t.Skip("needs Debian's python3-grpcio and python3-protobuf")
	}
	example, jobs := readFile(t, "../../examples/python/plugins/sidereal-plugin-count"), readFile(t, "../../examples/python/jobs.yaml")
	t.Chdir(t.TempDir())
	succeed(t, "plugin", "new", "my-job", "--lang", "python")
	t.Chdir("my-job")
	if out := succeed(t, "try", "hello", "--state", `{"greetings": 6}`); !strings.Contains(out, "hello, team (greeting 7)") {
		t.Errorf("the new plugin prints %q", out)
	}

	// The example uses the new plugin's copy of the SDK.
	const binary = "plugins/sidereal-plugin-count"
	if os.WriteFile(binary, []byte(example), 0o700) != nil || os.WriteFile("jobs.yaml", []byte(jobs), 0o600) != nil {
		t.Fatal("cannot copy the example")
	}
	wantConformance(t, binary, "--data", `{"pause": 0.1}`)
	succeed(t, "check")
}

func TestPluginListShowsBrokenOnesToo(t *testing.T) {
	t.Chdir(t.TempDir())
	if list := succeed(t, "plugin", "list"); !regexp.MustCompile(`(?m)^exec +built-in +\S+ +command\*, dir, env`).MatchString(list) {
		t.Errorf("with no config, the list is\n%s", list)
	}
	path := writeConfig(t, "plugins: {dir: .}\njobs: [{name: a, plugin: odd, every: never}]")
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), "sidereal-plugin-odd"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantPluginFailure(t, exitFailed, []string{"list", "-f", path}, "built-in", "broken", "chmod +x")
	wantPluginFailure(t, exitFailed, []string{"list", "-f", path, "--json"}, `"required":["command"]`, `{"plugin":"odd","builtin":false,"error":`)
	wantPluginFailure(t, exitFailed, []string{"list", "-f", "absent.yaml"}, "absent.yaml")
}

func TestPluginKeysOfARecursiveType(t *testing.T) {
	keys, required := dataKeys([]byte(`{"$ref": "#/$defs/Tree", "$defs": {"Any": true, "Tree": {"properties": {"b": {}, "a": true}, "required": ["b"]}}}`))
	if got := (listedPlugin{Keys: keys, Required: required}).starredKeys(); got != "a, b*" {
		t.Errorf("got %q", got)
	}
}

func TestPluginCommandsRefuse(t *testing.T) {
	t.Chdir(t.TempDir())
	wantPluginFailure(t, exitUsage, []string{"lsit"}, `did you mean "list"`)
	wantPluginFailure(t, exitUsage, []string{"new", "a/b"}, "not a valid plugin name")
	wantPluginFailure(t, exitUsage, []string{"new", "exec"}, "built-in")
	wantPluginFailure(t, exitFailed, []string{"new", "a", "--sdk", "/"}, "not in a checkout")
	wantPluginFailure(t, exitUsage, []string{"test", "a", "--data", "null"}, "write a JSON object")
	wantPluginFailure(t, exitFailed, []string{"test", "absent"}, "really runs", "FAIL  handshake", "no such file")
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
