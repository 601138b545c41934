package dockertest

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

// The login of every Registry.
const (
	RegistryUser     = "tester"
	RegistryPassword = "registry-password-1"
)

// Registry is a private image registry on loopback.
type Registry struct {
	// Address is its host and port.
	Address string
	// ConfigDir is a value for DOCKER_CONFIG. Its config.json has the login.
	ConfigDir string
}

const registryConfig = `version: 0.1
storage: {filesystem: {rootdirectory: data}}
http: {addr: "127.0.0.1:0"}
auth: {htpasswd: {realm: test, path: htpasswd}}
`

// StartRegistry starts Debian's docker-registry, and stops it when the test ends.
func StartRegistry(tb testing.TB) *Registry {
	tb.Helper()
	Require(tb)
	dir := tb.TempDir()
	cmd := exec.CommandContext(tb.Context(), RequireProgram(tb, "docker-registry"), "serve", "config.yml")
	cmd.Dir = dir
	hash, err := bcrypt.GenerateFromPassword([]byte(RegistryPassword), bcrypt.MinCost)
	must(tb, err)
	must(tb, os.WriteFile(filepath.Join(dir, "htpasswd"), fmt.Appendf(nil, "%s:%s\n", RegistryUser, hash), 0o600))
	must(tb, os.WriteFile(filepath.Join(dir, "config.yml"), []byte(registryConfig), 0o600))
	log, err := cmd.StderrPipe()
	must(tb, err)
	must(tb, cmd.Start())
	tb.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	r := &Registry{Address: listeningAddress(tb, log), ConfigDir: dir}
	login := base64.StdEncoding.EncodeToString([]byte(RegistryUser + ":" + RegistryPassword))
	must(tb, os.WriteFile(filepath.Join(dir, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, r.Address, login), 0o600))
	return r
}

// listeningAddress reads the registry's log until it names the port, and discards the rest.
func listeningAddress(tb testing.TB, log io.Reader) string {
	tb.Helper()
	listening := regexp.MustCompile(`listening on ([0-9.:]+)`)
	lines := bufio.NewScanner(log)
	last := ""
	for lines.Scan() {
		last = lines.Text()
		if match := listening.FindStringSubmatch(last); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return match[1]
		}
	}
	tb.Fatal("the registry did not start: " + last)
	return ""
}

// Push uploads an image under a name, and returns the name with the registry's address.
// The Docker Engine does not keep that name, so a run must pull it.
func (r *Registry) Push(tb testing.TB, image, name string) string {
	tb.Helper()
	remote := r.Address + "/" + name
	Docker(tb, "tag", image, remote)
	tb.Cleanup(func() { RemoveImage(tb, remote) })
	report := Docker(tb, "--config", r.ConfigDir, "push", remote)
	// A pull also names the image by its digest. That name remains if the tag moves to another image.
	repository, _, _ := strings.Cut(name, ":")
	digest := regexp.MustCompile(`sha256:[0-9a-f]{64}`).FindString(report)
	tb.Cleanup(func() { RemoveImage(tb, r.Address+"/"+repository+"@"+digest) })
	RemoveImage(tb, remote)
	return remote
}
