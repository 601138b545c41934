package statelock

// F_OFD_SETLK and F_OFD_GETLK, which x/sys/unix does not define for macOS.
const (
	setLock = 90
	getLock = 92
)
