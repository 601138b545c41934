package proc

import (
	"slices"

	"golang.org/x/sys/unix"
)

// arrivals tells which pipe received its unread data first. An edge-triggered epoll instance
// lists its descriptors in the order in which they became ready.
type arrivals struct {
	// epoll is -1 if it could not be set up. The pipes are then read in a fixed order.
	epoll  int
	pipes  []*Pipe
	events []unix.EpollEvent
}

func watchArrivals(pipes []*Pipe) *arrivals {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return &arrivals{epoll: -1}
	}
	for i, p := range pipes {
		// A pipe that cannot be added is still read by its own goroutine.
		_ = p.withDescriptor(func(fd int) {
			_ = unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(i)})
		})
	}
	return &arrivals{epoll: epoll, pipes: slices.Clone(pipes), events: make([]unix.EpollEvent, len(pipes))}
}

// oldestFirst returns those of the open pipes that have received data since the last call.
func (a *arrivals) oldestFirst(open []*Pipe) (ready []*Pipe) {
	n, err := unix.EpollWait(a.epoll, a.events, 0)
	if err != nil {
		return slices.Clone(open)
	}
	for _, event := range a.events[:n] {
		if p := a.pipes[event.Fd]; slices.Contains(open, p) {
			ready = append(ready, p)
		}
	}
	return ready
}

func (a *arrivals) close() {
	if a.epoll >= 0 {
		_ = unix.Close(a.epoll)
	}
}
