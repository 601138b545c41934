package service

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// readGroup runs up to concurrentReads of one request's reads at once. If a read panics, wait panics on the request's
// goroutine, where net/http recovers. A panic on any other goroutine would end the process.
type readGroup struct {
	group      *errgroup.Group
	firstPanic atomic.Pointer[error]
}

// newReadGroup also returns a context that is cancelled when a read fails.
func newReadGroup(ctx context.Context) (*readGroup, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	return &readGroup{group: group}, ctx
}

// start calls read on a new goroutine. It blocks while concurrentReads reads are in progress.
func (g *readGroup) start(read func() error) {
	g.group.Go(func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("%v\n\n%s", value, debug.Stack())
				g.firstPanic.CompareAndSwap(nil, new(err))
			}
		}()
		return read()
	})
}

// wait waits for all reads, and returns the first error.
func (g *readGroup) wait() error {
	err := g.group.Wait()
	if panicked := g.firstPanic.Load(); panicked != nil {
		panic(*panicked)
	}
	return err
}
