package event

import "strconv"

// RunID names one record of history. A later record has a greater one. The
// sequence starts at random, so two stores do not hand out the same id.
type RunID int64

const (
	runIDBase   = 32
	runIDLength = 13
)

// FirstRunID is the least id, which makes all ids equally long.
const FirstRunID RunID = 1 << 60

// String is the form that users see: 13 letters and digits.
func (id RunID) String() string { return strconv.FormatInt(int64(id), runIDBase) }

// Append appends String's text to b.
func (id RunID) Append(b []byte) []byte { return strconv.AppendInt(b, int64(id), runIDBase) }

// ParseRunID reads what String wrote.
func ParseRunID(s string) (RunID, bool) {
	n, err := strconv.ParseInt(s, runIDBase, 64)
	return RunID(n), err == nil && len(s) == runIDLength && RunID(n) >= FirstRunID
}
