package fswatch

// writers needs inotify, so it finds no writer on macOS.
type writers struct{}

func (*writers) add(string)      {}
func (*writers) remove(string)   {}
func (*writers) has(string) bool { return false }
func (*writers) close()          {}

// isReadLeaseRefused is false because macOS has no file leases.
func isReadLeaseRefused(string) bool { return false }
