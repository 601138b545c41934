//go:build linux

package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
)

// The images in this file replace public base images. They are made of this machine's files, so nothing is pulled.

// mustRun runs a command that must succeed, and returns its standard output.
func mustRun(t testing.TB, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return out
}

// releaseGo returns a go command with the settings of the Dockerfile and of a release.
// .ci/run uses the same settings, so these commands find every dependency in the build cache.
func releaseGo(command string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", slices.Concat([]string{command, "-trimpath", "-buildvcs=false"}, args)...)
	cmd.Dir = repository
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd
}

func decodeStream[T any](t testing.TB, text []byte) (values []T) {
	t.Helper()
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var value T
		must(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

// hostFiles returns this machine's files for an image, under the same paths. It follows symbolic links.
func hostFiles(t testing.TB, paths ...string) (files []dockertest.File) {
	t.Helper()
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		content, err := os.ReadFile(path)
		must(t, err)
		files = append(files, dockertest.File{Path: path[1:], Content: content})
	}
	return files
}

// filesUnder returns the paths of the regular files in a folder and its subfolders.
func filesUnder(t testing.TB, folder string) (paths []string) {
	t.Helper()
	must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// hostPrograms returns this machine's programs and their libraries for an image, under the same paths.
func hostPrograms(t testing.TB, names ...string) (files []dockertest.File) {
	t.Helper()
	for _, name := range names {
		files = append(files, dockertest.HostProgram(t, name, dockertest.RequireProgram(t, name)[1:])...)
	}
	return files
}

// baseImage replaces Alpine.
func baseImage(t testing.TB) string {
	t.Helper()
	return dockertest.Busybox(t, dockertest.File{Path: "usr/share/zoneinfo/"}, dockertest.File{Path: "var/lib/"})
}

// goImage replaces the golang image. It has the parts of this machine's Go installation, module cache
// and build cache that a build of Sidereal reads, so that docker build compiles no dependency again.
func goImage(t testing.TB) string {
	t.Helper()
	var env struct{ GOROOT, GOTOOLDIR, GOMODCACHE, GOCACHE string }
	must(t, json.Unmarshal(mustRun(t, exec.Command("go", "env", "-json")), &env))
	paths := slices.Concat(filesUnder(t, env.GOROOT+"/pkg/include"), compiledDependencies(t, env.GOCACHE), moduleGraphFiles(t, env.GOMODCACHE))
	for _, name := range []string{"bin/go", "go.env", "VERSION", "src/go.mod", "src/vendor/modules.txt"} {
		paths = append(paths, filepath.Join(env.GOROOT, name))
	}
	for _, name := range []string{"asm", "compile", "link"} {
		paths = append(paths, filepath.Join(env.GOTOOLDIR, name))
	}

	files := dockertest.BusyboxFiles(t)
	download := exec.Command("go", "mod", "download", "-json")
	download.Dir = repository
	for _, module := range decodeStream[struct{ Info, Zip, Dir string }](t, mustRun(t, download)) {
		paths = append(paths, module.Info, module.Zip+"hash")
		// The sources are already extracted, so go only checks that the archive exists.
		files = append(files, dockertest.File{Path: module.Zip[1:]}, dockertest.File{Path: module.Dir[1:] + "/"})
	}
	// With -v, the build prints each package that it compiles.
	return dockertest.Image(t, append(files, hostFiles(t, paths...)...), fmt.Sprintf(
		"ENV PATH=%q GOROOT=%q GOMODCACHE=%q GOCACHE=%q GOPROXY=off GOTOOLCHAIN=local GOFLAGS=-v",
		env.GOROOT+"/bin:/bin", env.GOROOT, env.GOMODCACHE, env.GOCACHE))
}

// moduleGraphFiles returns the paths of the go.mod files that go.sum lists, if they are in the module cache.
func moduleGraphFiles(t testing.TB, cache string) (paths []string) {
	t.Helper()
	capital := regexp.MustCompile(`[A-Z]`)
	for _, match := range regexp.MustCompile(`(?m)^(\S+) (\S+)/go.mod `).FindAllStringSubmatch(readFile(t, repository, "go.sum"), -1) {
		// The cache writes a capital letter as "!" and the small letter.
		name := strings.ToLower(capital.ReplaceAllString(match[1]+"/@v/"+match[2]+".mod", "!$0"))
		path := filepath.Join(cache, "cache/download", name)
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// compiledDependencies returns the paths of the dependencies' sources, and of the build cache's entries for every package.
func compiledDependencies(t testing.TB, cache string) (paths []string) {
	t.Helper()
	type listedPackage struct {
		Dir, Export, BuildID                           string
		GoFiles, SFiles, HFiles, SysoFiles, EmbedFiles []string
		Module                                         struct{ Main bool }
	}
	for _, p := range decodeStream[listedPackage](t, mustRun(t, releaseGo("list", "-deps", "-export", "-json", "."))) {
		if !p.Module.Main { // Our own sources must come from the build context.
			for _, name := range slices.Concat(p.GoFiles, p.SFiles, p.HFiles, p.SysoFiles, p.EmbedFiles) {
				paths = append(paths, filepath.Join(p.Dir, name))
			}
		}
		if p.Export == "" {
			continue // Package unsafe is not compiled.
		}
		// A build id starts with a prefix of the key of the package's cache entry.
		encoded, _, _ := strings.Cut(p.BuildID, "/")
		key, err := base64.RawURLEncoding.DecodeString(encoded)
		must(t, err)
		entries, err := filepath.Glob(fmt.Sprintf("%s/%x/%x*-a", cache, key[:1], key))
		must(t, err)
		paths = append(append(paths, p.Export), entries...)
	}
	return paths
}

// buildImage runs docker build, and returns the image's name and the build's log.
func buildImage(t testing.TB, args ...string) (image, log string) {
	t.Helper()
	image = dockertest.Name("built")
	t.Cleanup(func() { dockertest.RemoveImage(t, image) })
	out, err := exec.Command("docker", slices.Concat([]string{"build", "--force-rm", "--network=none", "--tag", image}, args)...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker build %v: %v\n%s", args, err, out)
	}
	return image, string(out)
}

// siderealImage builds the repository's Dockerfile.
func siderealImage(t testing.TB, base string) string {
	t.Helper()
	args := []string{"--build-arg", "BUILD_IMAGE=" + goImage(t), "--build-arg", "BASE_IMAGE=" + base, "--build-arg", "VERSION=v0.0.1", repository}
	// The first stage is built separately to give it a name, by which the test can remove it.
	_, log := buildImage(t, append([]string{"--target", "build"}, args...)...)
	if strings.Contains(log, "google.golang.org/grpc\n") {
		t.Errorf("docker build compiled the dependencies again; releaseGo must have the Dockerfile's flags:\n%.3000s", log)
	}
	image, _ := buildImage(t, args...)
	return image
}

// postgresEntrypoint does what the public image's entrypoint does with POSTGRES_USER and POSTGRES_PASSWORD.
const postgresEntrypoint = `#!/bin/sh -e
[ "$1" = postgres ] || exec "$@"
if [ ! -d "$PGDATA" ]; then
  echo "$POSTGRES_PASSWORD" >/tmp/password
  initdb --username="$POSTGRES_USER" --pwfile=/tmp/password --auth=scram-sha-256 --encoding=UTF8 --locale=C --no-sync
  echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
  echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
fi
exec postgres -c 'listen_addresses=*' -c unix_socket_directories=
`

// postgresImage replaces the postgres image, with the files of Debian's PostgreSQL.
func postgresImage(t testing.TB) string {
	t.Helper()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres") // The pattern is valid.
	if len(servers) == 0 {
		dockertest.Unavailable(t, "Debian's PostgreSQL is not installed")
	}
	root := strings.TrimSuffix(servers[0], "/bin/postgres")
	programs := hostPrograms(t, root+"/bin/postgres", root+"/bin/initdb", root+"/bin/psql", root+"/bin/pg_isready")
	paths := filesUnder(t, "/usr/share/postgresql/"+filepath.Base(root))
	paths = append(paths, root+"/lib/plpgsql.so", root+"/lib/dict_snowball.so", "/usr/share/zoneinfo/UTC")
	files := append(slices.Concat(dockertest.BusyboxFiles(t), programs, hostFiles(t, paths...)),
		dockertest.File{Path: "entrypoint", Content: []byte(postgresEntrypoint)},
		dockertest.File{Path: "var/lib/postgresql/data/", Mode: 0o777})
	return dockertest.Image(t, files, "USER app", `ENTRYPOINT ["/entrypoint"]`, `CMD ["postgres"]`, "VOLUME /var/lib/postgresql/data",
		"ENV PATH="+root+"/bin:/bin PGDATA=/var/lib/postgresql/data/cluster TZ=UTC")
}

// dpkgImage replaces a Debian image. It has dpkg with an empty database, and systemd-sysusers.
func dpkgImage(t testing.TB) string {
	t.Helper()
	programs := hostPrograms(t, "dpkg", "dpkg-deb", "dpkg-split", "dpkg-query", "tar", "systemd-sysusers")
	// dpkg needs GNU tar. It also checks that ldconfig exists, although our package does not use it.
	files := slices.DeleteFunc(dockertest.BusyboxFiles(t), func(file dockertest.File) bool {
		return slices.Contains([]string{"bin/dpkg", "bin/dpkg-deb", "bin/tar"}, file.Path)
	})
	files = append(slices.Concat(files, programs),
		dockertest.File{Path: "bin/ldconfig", Link: "false"},
		dockertest.File{Path: "var/lib/dpkg/status", Mode: 0o644},
		dockertest.File{Path: "var/lib/dpkg/info/"},
		dockertest.File{Path: "var/lib/dpkg/updates/"})
	return dockertest.Image(t, files)
}
