// Package witness is the book in which the benchmark's plugin writes down its runs.
//
// It is a file mapped into memory, so that an entry costs no system call, and
// outlasts the process that made it.
package witness

import (
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// Variable is the environment variable that holds the book's path.
const Variable = "BENCH_BOOK"

// Slot is one scheduled time of one job.
type Slot struct {
	Job int64
	// Due is in Unix milliseconds.
	Due int64
}

// Entry is one run.
type Entry struct {
	Slot
	// At is when the plugin saw it, in Unix microseconds.
	At      int64
	Process int64
}

// Book can be written by many goroutines and processes at once.
type Book struct {
	memory  []byte
	count   *atomic.Int64
	entries []Entry
}

// The count takes the place of the first entry.
const entrySize = int(unsafe.Sizeof(Entry{}))

// Create makes an empty book with room for so many entries.
func Create(path string, room int) (*Book, error) {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	if err := os.Truncate(path, int64((1+room)*entrySize)); err != nil {
		return nil, err
	}
	return Open(path)
}

// Open maps a book that was created.
func Open(path string) (*Book, error) {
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
	return &Book{memory, (*atomic.Int64)(start), unsafe.Slice((*Entry)(start), len(memory)/entrySize)[1:]}, nil
}

// Add writes an entry. In a full book it is only counted.
func (b *Book) Add(e Entry) {
	if i := int(b.count.Add(1)) - 1; i < len(b.entries) {
		b.entries[i] = e
	}
}

// Count is how many entries were added.
func (b *Book) Count() int { return int(b.count.Load()) }

// Last returns the newest entry, or the zero value. The entry may still be incomplete.
func (b *Book) Last() Entry {
	n := min(b.Count(), len(b.entries))
	if n == 0 {
		return Entry{}
	}
	return b.entries[n-1]
}

// Entries returns a copy of all entries. While a plugin is running, the newest may be incomplete.
func (b *Book) Entries() []Entry {
	return append([]Entry(nil), b.entries[:min(b.Count(), len(b.entries))]...)
}

// Close unmaps the book.
func (b *Book) Close() error { return syscall.Munmap(b.memory) }
