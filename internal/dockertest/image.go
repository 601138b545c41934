package dockertest

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// File is an entry of an image's file system.
type File struct {
	// Path has no leading slash. It ends with a slash for a folder.
	Path    string
	Content []byte
	// Link is the target, if the entry is a symbolic link.
	Link string
	// Mode is 0o755 if it is zero.
	Mode int64
}

// Busybox builds an image of BusyboxFiles and any extra files, and returns its name.
func Busybox(tb testing.TB, extra ...File) string {
	tb.Helper()
	return Image(tb, slices.Concat(BusyboxFiles(tb), extra))
}

// BusyboxFiles returns a small file system: BusyBox with its commands in /bin, a writable /tmp,
// and the users root, app (1000) and nobody (65534).
func BusyboxFiles(tb testing.TB) []File {
	tb.Helper()
	files := []File{
		BusyboxProgram(tb),
		{Path: "tmp/", Mode: 0o1777},
		{Path: "root/"},
		{Path: "home/app/"},
		{Path: "etc/passwd", Mode: 0o644, Content: []byte("root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")},
		{Path: "etc/group", Mode: 0o644, Content: []byte("root:x:0:\napp:x:1000:\nnogroup:x:65534:\n")},
	}
	commands, err := output(exec.Command("busybox", "--list"))
	must(tb, err)
	for command := range strings.FieldsSeq(commands) {
		if command != "busybox" {
			files = append(files, File{Path: "bin/" + command, Link: "busybox"})
		}
	}
	return files
}

// BusyboxProgram returns /bin/busybox, from Debian's package busybox-static.
func BusyboxProgram(tb testing.TB) File {
	tb.Helper()
	content, err := os.ReadFile(RequireProgram(tb, "busybox"))
	must(tb, err)
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil || program.Section(".interp") != nil {
		Unavailable(tb, "busybox is not a static Linux program; install busybox-static")
	}
	return File{Path: "bin/busybox", Content: content}
}

// Image builds an image with one layer, and returns its name. changes are Dockerfile
// instructions, such as "USER app". Call it before creating the containers that use it.
func Image(tb testing.TB, files []File, changes ...string) string {
	tb.Helper()
	Require(tb)
	name := Name("image")
	// The unique label gives the image its own id, so that removing it affects no other test.
	args := []string{"import", "--change", "LABEL " + Label + "=" + name}
	for _, change := range changes {
		args = append(args, "--change", change)
	}
	cmd := exec.Command("docker", append(args, "-", name)...)
	cmd.Stdin = archive(tb, files)
	_, err := output(cmd)
	must(tb, err)
	tb.Cleanup(func() { RemoveImage(tb, name) })
	return name
}

// RemoveImage removes an image's name, if it still exists. The image is removed with its last name.
func RemoveImage(tb testing.TB, name string) {
	tb.Helper()
	if _, err := Try("rmi", name); err != nil && !strings.Contains(err.Error(), "No such image") {
		tb.Error(err)
	}
}

func archive(tb testing.TB, files []File) *bytes.Buffer {
	tb.Helper()
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	written := map[string]bool{}
	for _, file := range files {
		if written[file.Path] {
			continue // Programs share libraries.
		}
		written[file.Path] = true
		header := &tar.Header{Name: file.Path, Mode: file.Mode, Size: int64(len(file.Content)), Linkname: file.Link}
		// go touches the old files of its build cache, which would copy each of them into a new layer.
		header.ModTime = time.Now()
		if header.Mode == 0 {
			header.Mode = 0o755
		}
		if file.Link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		must(tb, writer.WriteHeader(header))
		_, err := writer.Write(file.Content)
		must(tb, err)
	}
	must(tb, writer.Close())
	return &buffer
}

// HostProgram returns one of this machine's programs at a path in an image, with the libraries that it needs.
func HostProgram(tb testing.TB, name, path string) []File {
	tb.Helper()
	program := RequireProgram(tb, name)
	content, err := os.ReadFile(program)
	must(tb, err)
	files := []File{{Path: path, Content: content}}
	libraries, _ := output(exec.Command(RequireProgram(tb, "ldd"), program)) // It fails for a static program.
	for word := range strings.FieldsSeq(libraries) {
		if strings.HasPrefix(word, "/") {
			content, err := os.ReadFile(word)
			must(tb, err)
			files = append(files, File{Path: word[1:], Content: content})
		}
	}
	return files
}
