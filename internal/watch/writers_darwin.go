package watch

// writers needs inotify, so it knows of no writer on macOS.
type writers struct{}

func (*writers) add(string)      {}
func (*writers) remove(string)   {}
func (*writers) has(string) bool { return false }
func (*writers) close()          {}
