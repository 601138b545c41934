package docker

import (
	"fmt"

	"github.com/docker/go-units"
)

// Size is a number of bytes, written as for docker run --memory.
type Size int64

// UnmarshalText reads a size such as 512M. Every unit is a power of 1024.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := units.RAMInBytes(string(text))
	if err != nil || bytes <= 0 {
		return fmt.Errorf("%q is not a size; write one such as 512M or 2G", text)
	}
	*s = Size(bytes)
	return nil
}

// Schema implements sdk.Schema.
func (Size) Schema() string {
	return `{"type": "string", "examples": ["512M", "2G"], "pattern": "^[0-9]+([.][0-9]+)? ?[kKmMgGtT]([iI]?[bB])?$"}`
}

func (s Size) String() string { return units.BytesSize(float64(s)) }
