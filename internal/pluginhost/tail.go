package pluginhost

import (
	"strings"
	"sync"
)

const (
	tailBytes = 8 << 10
	tailLines = 12
)

// tailWriter forwards a process's standard error, and keeps the end of it for error messages.
type tailWriter struct {
	forward func(chunk []byte)

	mu        sync.Mutex
	tail      []byte
	truncated bool
}

func (t *tailWriter) Write(chunk []byte) (int, error) {
	t.mu.Lock()
	t.tail = append(t.tail, chunk...)
	if extra := len(t.tail) - tailBytes; extra > 0 {
		t.tail = t.tail[extra:]
		t.truncated = true
	}
	t.mu.Unlock()
	t.forward(chunk)
	return len(chunk), nil
}

// lastLines returns the last lines of standard error. It drops a truncated first line, because part
// of a secret would not be recognized and masked.
func (t *tailWriter) lastLines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimRight(string(t.tail), "\n"), "\n")
	if t.truncated {
		lines = lines[1:]
	}
	return strings.ToValidUTF8(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"), "\uFFFD")
}
