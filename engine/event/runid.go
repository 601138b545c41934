package event

import "strconv"

// RunID identifies a history record. Later records have greater ids. The sequence starts at a random number, so
// that two stores do not give out the same id.
type RunID int64

const (
	runIDBase   = 32
	runIDLength = 13
)

// FirstRunID is the smallest id. It is large enough that all ids have the same length when formatted.
const FirstRunID RunID = 1 << 60

// String returns the form that users see: 13 letters and digits.
func (id RunID) String() string { return strconv.FormatInt(int64(id), runIDBase) }

// Append appends String's text to b.
func (id RunID) Append(b []byte) []byte { return strconv.AppendInt(b, int64(id), runIDBase) }

// ParseRunID is the inverse of String. It reports false for any other text.
func ParseRunID(s string) (RunID, bool) {
	n, err := strconv.ParseInt(s, runIDBase, 64)
	return RunID(n), err == nil && len(s) == runIDLength && RunID(n) >= FirstRunID
}
