// Package tzif builds time zones that the zone database does not have. It encodes
// them in the TZif format (RFC 8536), because package time has no other way to define one.
package tzif

import (
	"encoding/binary"
	"slices"
)

// Zone is the content of a zone file. Offsets are in seconds east of UTC.
type Zone struct {
	// Offset applies before the first transition.
	Offset int64
	// Abbreviation is shown with every offset that Rule does not give.
	Abbreviation string
	// Transitions are in order of time.
	Transitions []Transition
	// Rule is a POSIX TZ string that applies after the last transition, or empty.
	Rule string
}

// Transition is a change of offset at a Unix time.
type Transition struct{ At, Offset int64 }

const maxOffsets = 255

// Encode returns the zone file, or false if the zone has too many different offsets.
func (z Zone) Encode() ([]byte, bool) {
	offsets := []int64{z.Offset}
	var times, indexes []byte
	for _, t := range z.Transitions {
		if !slices.Contains(offsets, t.Offset) {
			offsets = append(offsets, t.Offset)
		}
		if len(offsets) > maxOffsets {
			return nil, false
		}
		times = binary.BigEndian.AppendUint64(times, uint64(t.At))
		indexes = append(indexes, byte(slices.Index(offsets, t.Offset)))
	}
	abbreviation := z.Abbreviation + "\x00"
	data := slices.Concat(header(0, 0, 0), header(len(z.Transitions), len(offsets), len(abbreviation)), times, indexes)
	for _, offset := range offsets {
		data = append(binary.BigEndian.AppendUint32(data, uint32(offset)), 0, 0)
	}
	data = append(data, abbreviation...)
	if z.Rule != "" {
		data = append(data, "\n"+z.Rule+"\n"...)
	}
	return data, true
}

func header(transitions, offsets, abbreviationBytes int) []byte {
	data := append([]byte("TZif2"), make([]byte, 15)...)
	for _, count := range []int{0, 0, 0, transitions, offsets, abbreviationBytes} {
		data = binary.BigEndian.AppendUint32(data, uint32(count))
	}
	return data
}
