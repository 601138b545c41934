package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyUnmodifiedReadOnlyFileMappingsAreUnmapped(t *testing.T) {
	mapping := func(header, anonymous, swap string) string {
		return header + "\nRss:   64 kB\nAnonymous:   " + anonymous + " kB\nSwap:   " + swap + " kB\nVmFlags: rd mr\n"
	}
	smaps := mapping("1000-2000 r-xp 00000000 fe:00 12    /usr/bin/sidereal", "0", "0") +
		mapping("2000-3000 r--p 00001000 fe:00 12    /a folder/sidereal (deleted)", "0", "0") +
		mapping("3000-4000 r--p 00002000 fe:00 12    /relocated", "4", "0") +
		mapping("4000-5000 r--p 00003000 fe:00 12    /relocated-and-swapped", "0", "4") +
		mapping("5000-6000 rw-p 00004000 fe:00 12    /writable", "0", "0") +
		mapping("6000-7000 r--s 00000000 fe:00 13    /shared", "0", "0") +
		mapping("7000-8000 r-xp 00000000 00:00 0     [vdso]", "0", "0")
	want := []addressRange{{0x1000, 0x2000}, {0x2000, 0x3000}}
	if got := unmodifiedFileMappings(smaps); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestUnmappedPagesAreNotResidentAndKeepTheirContent(t *testing.T) {
	const content = "constants"
	path := filepath.Join(t.TempDir(), "mapped-program")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	mapped, err := unix.Mmap(int(file.Fd()), 0, len(content), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(mapped) }()
	resident := func() int64 {
		smaps, _ := os.ReadFile("/proc/self/smaps")
		_, fields, _ := strings.Cut(string(smaps), "/mapped-program")
		return memoryField([]byte(fields), "Rss")
	}
	if string(mapped) != content || resident() == 0 {
		t.Fatal("reading the page did not make it resident")
	}
	UnmapProgramPages()
	if got := resident(); got != 0 {
		t.Errorf("%d bytes are still resident", got)
	}
	if string(mapped) != content {
		t.Errorf("the page now has %q, want %q", mapped, content)
	}
}
