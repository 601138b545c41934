package model

import "github.com/sidereal-scheduler/sidereal/config/data"

// PageBytes bounds a page of records. A store may end a page before its limit,
// but only when the Size of its records adds up to PageBytes or more. It must
// end it before they add up to many times that. A page always has one record.
const PageBytes = 1 << 20

// RecordOverhead is about what a Run with its Detail takes in memory besides its Size.
const RecordOverhead = 512

// These are about what a map entry and a data.Value take in memory, without their text.
const (
	entryOverhead = 48
	valueOverhead = 160
)

// SizeOf adds up the Size of the records.
func SizeOf(records []Run) (size int) {
	for i := range records {
		size += records[i].Size()
	}
	return size
}

// PageIsFull reports whether the store may have more records after a page that was read with that limit.
func PageIsFull(page []Run, limit int) bool {
	return len(page) == limit || SizeOf(page) >= PageBytes
}

func InputsSize(inputs map[string]string) (size int) {
	for name, value := range inputs {
		size += entryOverhead + len(name) + len(value)
	}
	return size
}

func valueSize(v *data.Value) int {
	if v == nil {
		return 0
	}
	size := valueOverhead + len(v.Text)
	for _, item := range v.Items {
		size += valueSize(item)
	}
	for _, field := range v.Fields {
		size += len(field.Key) + valueSize(field.Value)
	}
	return size
}
