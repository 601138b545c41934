// Package runlog is the file in which the benchmark's plugin records its runs.
//
// The file is mapped into memory, so an entry costs no system call and survives the process that wrote it.
package runlog

import (
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// PathVariable is the environment variable that holds the log's path.
const PathVariable = "BENCH_RUN_LOG"

// Slot is one scheduled time of one job.
type Slot struct {
	Job int64
	// Due is in Unix milliseconds.
	Due int64
}

// Entry is one run.
type Entry struct {
	Slot
	// At is when the plugin started the run, in Unix microseconds.
	At      int64
	Process int64
}

// Log is an open run log. Many goroutines and processes can write to it at once.
type Log struct {
	memory  []byte
	count   *atomic.Int64
	entries []Entry
}

// The file starts with the count, padded to the size of an entry.
const entrySize = int(unsafe.Sizeof(Entry{}))

// Create creates an empty log with room for the given number of entries.
func Create(path string, capacity int) (*Log, error) {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	if err := os.Truncate(path, int64((1+capacity)*entrySize)); err != nil {
		return nil, err
	}
	return Open(path)
}

// Open opens an existing log.
func Open(path string) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	memory, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	start := unsafe.Pointer(&memory[0])
	return &Log{memory, (*atomic.Int64)(start), unsafe.Slice((*Entry)(start), len(memory)/entrySize)[1:]}, nil
}

// Add appends an entry. If the log is full, it only counts the entry.
func (l *Log) Add(e Entry) {
	if i := int(l.count.Add(1)) - 1; i < len(l.entries) {
		l.entries[i] = e
	}
}

// Count is how many entries were added.
func (l *Log) Count() int { return int(l.count.Load()) }

// Last returns the newest entry, or the zero value. The entry may still be incomplete.
func (l *Log) Last() Entry {
	n := min(l.Count(), len(l.entries))
	if n == 0 {
		return Entry{}
	}
	return l.entries[n-1]
}

// Entries returns a copy of all entries. While a plugin is running, the newest may be incomplete.
func (l *Log) Entries() []Entry {
	return slices.Clone(l.entries[:min(l.Count(), len(l.entries))])
}

// Close unmaps the file.
func (l *Log) Close() error { return syscall.Munmap(l.memory) }
