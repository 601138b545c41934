package proc

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// UnmapProgramPages removes this program's code and constants from the resident memory of the process.
// The kernel maps a page again, normally from the page cache, when it is next used.
//
// Call it once, after [StartupTime]. Linux maps at least 64 KiB around each page that is read, so the
// packages' initialisers and other code that runs only once leave most of the program mapped.
func UnmapProgramPages() {
	smaps, _ := os.ReadFile("/proc/self/smaps") // Without /proc, the pages stay mapped.
	for _, m := range unmodifiedFileMappings(string(smaps)) {
		// This fails only for locked pages, which then stay mapped.
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

// addressRange excludes its end.
type addressRange struct{ start, end uintptr }

// unmodifiedFileMappings returns the read-only, private mappings of files that have the same content
// as their files. A dynamic loader or a debugger may have written to a mapping that is now
// read-only, and unmapping its pages would lose those changes.
func unmodifiedFileMappings(smaps string) (found []addressRange) {
	var current addressRange
	unmodified := false
	for line := range strings.Lines(smaps) {
		name, value, _ := strings.Cut(line, " ")
		switch name {
		case "Anonymous:", "Swap:":
			unmodified = unmodified && strings.TrimSpace(value) == "0 kB"
		case "VmFlags:": // This is a mapping's last line.
			if unmodified {
				found = append(found, current)
			}
		default:
			if !strings.HasSuffix(name, ":") {
				current, unmodified = parseReadOnlyFileMapping(line)
			}
		}
	}
	return found
}

// parseReadOnlyFileMapping parses a mapping's first line. It returns false for any other kind of mapping.
func parseReadOnlyFileMapping(line string) (addressRange, bool) {
	var r addressRange
	var permissions, offset, device string
	var inode uint64
	_, err := fmt.Sscanf(line, "%x-%x %s %s %s %d", &r.start, &r.end, &permissions, &offset, &device, &inode)
	return r, err == nil && inode != 0 && (permissions == "r--p" || permissions == "r-xp")
}
