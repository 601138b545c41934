package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// ByteSize is a number of bytes.
type ByteSize int64

// minByteSize catches a mistaken unit. It is also roughly the maximum size of one run in history.
const minByteSize = 1_000_000

// sizeUnits are in the order in which String tries them.
var sizeUnits = []struct {
	name  string
	bytes ByteSize
}{
	{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}, {"B", 1},
}

// sizePattern is also used in the JSON schema, which has no flag for ignoring case.
const sizePattern = `^\s*(\d+(?:\.\d+)?)\s*((?:[KkMmGgTt][Ii]?)?[Bb])\s*$`

var sizeSyntax = regexp.MustCompile(sizePattern)

// String uses the largest unit that gives a whole number.
func (s ByteSize) String() string {
	unit := sizeUnits[0]
	for _, unit = range sizeUnits {
		if s%unit.bytes == 0 {
			break
		}
	}
	return fmt.Sprint(int64(s/unit.bytes), unit.name)
}

// byteSizeSetting is a setting such as 500MiB.
type byteSizeSetting struct{ parsedValue[ByteSize] }

func (s *byteSizeSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	match := sizeSyntax.FindStringSubmatch(e.Value.Text)
	if match == nil {
		p.report(e.Value.Pos, fmt.Sprintf("%s must be a number with a unit, not %s", e.Key, quote(e.Value.Text)),
			"use MB, MiB, GB, GiB, TB or TiB, as in 500MiB")
		return false
	}
	bytes, _ := strconv.ParseFloat(match[1], 64) // A number that is too large gives infinity.
	for _, unit := range sizeUnits {
		if strings.EqualFold(unit.name, match[2]) {
			bytes *= float64(unit.bytes)
		}
	}
	if bytes < minByteSize || bytes > 1000<<40 {
		p.report(e.Value.Pos, e.Key+" must be from 1MB to 1000TiB", "give it "+e.hint)
		return false
	}
	s.value = ByteSize(math.Round(bytes))
	return true
}

func (*byteSizeSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"string"}, Pattern: sizePattern}
}
