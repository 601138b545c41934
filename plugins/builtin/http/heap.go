package http

// heapReserveBytes is how much the plugin can allocate between two garbage collections, in addition to Go's usual amount.
const heapReserveBytes = 16 << 20

// heapReserve is never read or written, so the operating system gives it no memory.
var heapReserve []byte //nolint:unused // Only the garbage collector needs it.

// CollectLessOften must be called once, by the plugin's own process. The plugin keeps little data, but allocates for
// each request. So at thousands of requests a second, it would spend a quarter of its CPU time on garbage collection.
//
// A higher GOGC would also multiply the memory of large responses. An unused allocation adds a fixed amount instead.
func CollectLessOften() { heapReserve = make([]byte, heapReserveBytes) }
