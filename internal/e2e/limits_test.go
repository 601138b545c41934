//go:build linux

package e2e

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestFilesPastALimit(t *testing.T) {
	t.Parallel()
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 11 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	// Each file consists of head, repetitions of body, and tail. The field times is the number of repetitions.
	for _, c := range []struct {
		name, limit, head, body, tail string
		times                         int
	}{
		{name: "too large", limit: "64 MiB", body: strings.Repeat("# a comment, 16\n", 1<<12), times: 1<<10 + 1, tail: "jobs: []\n"},
		{name: "one level too deep", limit: "64 levels", head: "jobs: []\nx-deep: ", body: "[", times: 64, tail: strings.Repeat("]", 64)},
		{name: "far too deep", limit: "64 levels", head: "jobs: ", body: strings.Repeat("[", 1<<16), times: 900},
		{name: "alias bomb", limit: "5 million nodes", head: bomb, tail: "jobs: [{name: a, command: x, data: {x: *a11}}]\n"},
		{name: "too many nodes", limit: "5 million nodes", head: "jobs: []\nx-list: [", body: strings.Repeat("1,", 10_000), times: 3000, tail: "]\n"},
		{name: "too much data", limit: "1 MiB", head: "jobs: [{name: a, command: x, data: {x: ", body: strings.Repeat("x", 1<<10), times: 1<<10 + 1, tail: "}}]\n"},
		{name: "too often", limit: "10ms", head: "jobs: [{name: a, command: x, every: 9ms}]\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			parts := []io.Reader{strings.NewReader(c.head)}
			for range c.times {
				parts = append(parts, strings.NewReader(c.body))
			}
			s := newTestDir(t, "")
			s.writeWithMode("jobs.yaml", io.MultiReader(append(parts, strings.NewReader(c.tail))...), 0o644)
			e := s.expectStartFails(c.limit)
			// On Linux, a child's peak memory starts at its parent's size, so run this test alone for an accurate figure.
			peak := e.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
			t.Logf("refused in %v, with at most %d MiB", time.Since(e.began).Round(time.Millisecond), peak)
		})
	}
}
