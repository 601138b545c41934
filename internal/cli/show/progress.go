package show

import (
	"fmt"
	"math"
)

// Progress describes a run's progress, as in "40 of 200 (20%): orders.csv". total is 0 if it is not known.
func Progress(done, total int64, message string) string {
	var count string
	switch {
	case total > 0:
		percent := math.Floor(100 * float64(min(done, total)) / float64(total))
		count = fmt.Sprintf("%d of %d (%.0f%%)", done, total, percent)
	case done > 0 || message == "":
		count = fmt.Sprintf("%d done", done)
	default:
		return message
	}
	if message == "" {
		return count
	}
	return count + ": " + message
}
