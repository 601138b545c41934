//go:build linux

package e2e

import (
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
)

// buildDebianPackage packages the file sidereal as sidereal.deb, as the nfpms section of .goreleaser.yaml describes.
// GoReleaser takes too long to compile, so this runs nFPM, which is the packager that GoReleaser uses.
func (s *testDir) buildDebianPackage() {
	t := s.t
	mustRun(t, exec.Command(repository+"/packaging/make-extras", s.path("extras")))

	var release struct {
		Name     string           `yaml:"project_name"`
		Packages []map[string]any `yaml:"nfpms"`
	}
	text := strings.ReplaceAll(readFile(t, repository, ".goreleaser.yaml"), "packaging/extras", s.path("extras"))
	must(t, yaml.Unmarshal([]byte(text), &release))
	spec := release.Packages[0]
	// nFPM refuses the keys that only GoReleaser knows, and needs those that GoReleaser adds.
	delete(spec, "formats")
	delete(spec, "file_name_template")
	spec["name"] = release.Name
	spec["version"] = "0.0.1"
	spec["arch"] = runtime.GOARCH
	spec["contents"] = append(spec["contents"].([]any), map[string]string{"src": s.path("sidereal"), "dst": "/usr/bin/" + release.Name})
	spec["deb"] = map[string]string{"compression": "none"} // Compression would only make the test slower.
	encoded, err := yaml.Marshal(spec)
	must(t, err)
	s.write("nfpm.yaml", string(encoded))

	// nFPM runs only briefly, so it is compiled without optimizations. The standard library keeps its flags, because it is cached.
	mustRun(t, releaseGo("run", "-modfile=tools/nfpm/go.mod", "-gcflags=all=-N -l -dwarf=false", "-gcflags=std=",
		"github.com/goreleaser/nfpm/v2/cmd/nfpm", "package", "--config", s.path("nfpm.yaml"), "--target", s.path("sidereal.deb")))
}

// testDebianPackage installs the .deb in a clean container, runs a job as its unit would, and removes it.
func testDebianPackage(t *testing.T, sidereal string) {
	id := dockertest.Start(t, "--network=none", "--init", dpkgImage(t), "sleep", "1h")
	s := newContainerDir(t)
	dockertest.Docker(t, "cp", dockertest.Create(t, sidereal)+":/usr/local/bin/sidereal", s.path("sidereal"))
	s.buildDebianPackage()
	dockertest.Docker(t, "cp", s.path("sidereal.deb"), id+":/tmp/")
	shellIn(t, id, `
		dpkg --install /tmp/sidereal.deb
		sidereal check -f /etc/sidereal
		grep -q 'Mozilla Public License, version 2.0' /usr/share/doc/sidereal/THIRD-PARTY-NOTICES
		ls /usr/share/man/man1/sidereal-run.1.gz /usr/share/bash-completion/completions/sidereal
		echo 'jobs: [{name: whoami, command: "echo user $(id -un)", at: startup}]' >/etc/sidereal/jobs.yaml`)

	// The container has no systemd, so the test applies the installed unit's settings.
	unit := shellIn(t, id, "cat /usr/lib/systemd/system/sidereal.service")
	setting := func(name string) string {
		return regexp.MustCompile("(?m)^" + name + "=(.*)$").FindStringSubmatch(unit)[1]
	}
	stateDir := "/var/lib/" + setting("StateDirectory")
	dockertest.Docker(t, "exec", id, "mkdir", "-m", setting("StateDirectoryMode"), stateDir)
	dockertest.Docker(t, "exec", id, "chown", setting("User"), stateDir)
	service := strings.Fields("exec --user " + setting("User") + " " + id + " env " + setting("Environment") + " " + setting("ExecStart"))
	e := s.spawn(s.command("docker", service...)).readLog()
	e.await(event{Job: "whoami", Line: "user sidereal"})
	e.await(succeeded("whoami"))
	dockertest.Docker(t, "exec", id, "sidereal", "stop", "--state-dir", stateDir)
	e.awaitExit(0)

	// A second installation keeps the edited config, and a removal keeps the store.
	shellIn(t, id, `
		dpkg --install /tmp/sidereal.deb
		grep whoami /etc/sidereal/jobs.yaml
		dpkg --remove sidereal
		test ! -e /usr/bin/sidereal
		test -e /var/lib/sidereal/sidereal.db`)
}
