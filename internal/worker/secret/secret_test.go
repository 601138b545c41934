package secret

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

func file(name string) data.Ref { return data.Ref{Kind: data.RefFile, Name: name} }
func env(name string) data.Ref  { return data.Ref{Kind: data.RefEnv, Name: name} }

func write(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestResolveFile(t *testing.T) {
	dir := t.TempDir()
	for content, want := range map[string]string{
		"abc": "abc", "abc\n": "abc", "abc\r\n": "abc", "a\nb\n\n": "a\nb\n", "\ta \n": "\ta ", "": "",
		"\xef\xbb\xbfabc\r\n": "abc", "\xff\xfea\x00\r\x00\n\x00": "a", "a\xff": "a\xff",
	} {
		write(t, dir, "s", content)
		for _, path := range []string{"s", filepath.Join(dir, "s")} {
			if got, err := New().Resolve(dir, file(path)); got != want || err != nil {
				t.Errorf("%q read as %q, %v", content, got, err)
			}
		}
	}
}

func TestResolveEnv(t *testing.T) {
	t.Setenv("TEST_SET", "the value")
	t.Setenv("TEST_EMPTY", "")
	k := New()
	for name, want := range map[string]string{"TEST_SET": "the value", "TEST_EMPTY": "fallback", "TEST_UNSET": "fallback"} {
		if got, err := k.Resolve("", data.Ref{Kind: data.RefEnv, Name: name, Default: "fallback", HasDefault: true}); got != want || err != nil {
			t.Errorf("%s = %q, %v", name, got, err)
		}
	}
	if got, err := k.Resolve("", env("TEST_EMPTY")); got != "" || err != nil {
		t.Errorf("an empty variable = %q, %v", got, err)
	}
	if got := k.Mask("the value, fallback"); got != "***, fallback" {
		t.Errorf("masked as %q", got)
	}
}

func TestResolveFails(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "big", strings.Repeat("x", maxFile+1))
	if err := syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	for ref, want := range map[data.Ref]string{
		env("TEST_UNSET"): "is not set", file("missing"): "no such file", file("big"): "limit of 1 MiB",
		file("fifo"): "not a regular file", file("."): "not a regular file",
	} {
		k := New()
		k.Learn(dir, []data.Ref{ref})
		if _, err := k.Resolve(dir, ref); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ref.String()) {
			t.Errorf("%s: %v, want %q", ref, err, want)
		}
	}
}

func TestRotatedValuesAreMaskedOldAndNew(t *testing.T) {
	dir, k := t.TempDir(), New()
	k.Learn(dir, []data.Ref{file("token")}) // It does not exist yet.
	var all []string
	for i := range 20 { // Equally long, and often within one tick of the file's time.
		all = append(all, fmt.Sprintf("token-%02d", i))
		write(t, dir, "token", all[i])
		k.Refresh()
		if got := k.Mask(all[i]); got != Mask {
			t.Fatalf("%s is not masked", got)
		}
	}
	k.Learn(dir, nil)
	if got := k.Mask(strings.Join(all, "")); got != strings.Repeat(Mask, 20) {
		t.Errorf("after a reload: %s", got)
	}
}

func TestManyFilesAreRefreshedAfterAPause(t *testing.T) {
	dir, k := t.TempDir(), New()
	var refs []data.Ref
	for i := range 2 * maxFilesAlwaysChecked {
		refs = append(refs, file(fmt.Sprint(i)))
	}
	synctest.Test(t, func(t *testing.T) {
		k.Learn(dir, refs)
		k.Refresh()
		write(t, dir, "7", "rotated")
		time.Sleep(2 * maxFilesAlwaysChecked * refreshPausePerFile)
		k.Refresh()
		if k.Mask("rotated") != Mask {
			t.Error("the new value is not masked")
		}
	})
}

func TestOnlyTheOldestPastValuesAreForgotten(t *testing.T) {
	k := keeperWith("still in use")
	value := func(i int) string { return fmt.Sprintf("v%d-", i) + strings.Repeat("x", maxOldBytes/8) }
	for i := range 10 {
		k.registry.remember(map[source]string{{name: "rotating"}: value(i)})
	}
	for text, want := range map[string]bool{"still in use": true, value(9): true, value(3): true, value(0): false} {
		if got := k.Mask(text) == Mask; got != want {
			t.Errorf("%.12s is masked: %v", text, got)
		}
	}
}
