package watch

// openForWriting cannot tell here, so settling alone decides.
func openForWriting(string) bool { return false }
