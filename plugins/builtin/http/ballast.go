package http

// gcBallastBytes is how much the plugin can allocate between two garbage collections, in addition to Go's usual amount.
const gcBallastBytes = 16 << 20

// gcBallast is never read or written, so the operating system gives it no memory.
var gcBallast []byte //nolint:unused // Only the garbage collector needs it.

// AllocateGCBallast must be called once, by the plugin's own process. The plugin keeps little data, but allocates for
// each request. So at thousands of requests a second, it would spend a quarter of its CPU time on garbage collection.
//
// A higher GOGC would also multiply the memory of large responses. An unused allocation adds a fixed amount instead.
func AllocateGCBallast() { gcBallast = make([]byte, gcBallastBytes) }
