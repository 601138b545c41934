package output

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func TestLinesDoNotDependOnChunks(t *testing.T) {
	full := strings.Repeat("x", MaxLine)
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"nothing":         {"", nil},
		"endings":         {"a\n\nb\r\nc\rd\nlast", []string{"a", "", "b", "c\rd", "last"}},
		"just fits":       {full + "\r\n" + full + "\n", []string{full, full}},
		"one over":        {full + "y\n", []string{full, "y"}},
		"rune on the cut": {full[3:] + "😀z", []string{full[3:], "😀z"}},
		"no newline":      {strings.Repeat(full, 20), slices.Repeat([]string{full}, 20)},
	} {
		for _, most := range []int{1, 7, MaxLine, 1 << 30} {
			var s Splitter
			var got []string
			emit := func(line []byte) { got = append(got, string(line)) }
			for rest := []byte(c.text); len(rest) > 0; {
				n := min(len(rest), 1+random.IntN(most))
				s.Write(rest[:n], emit)
				rest = rest[n:]
				if len(s.partial) > MaxLine+1 {
					t.Fatalf("%s: %d bytes are held", name, len(s.partial))
				}
			}
			s.Flush(emit)
			if !slices.Equal(got, c.want) {
				t.Errorf("%s in chunks of up to %d: %.20q", name, most, got)
			}
		}
	}
}

func TestStoredForm(t *testing.T) {
	const stored = "\x01oa\ne\nl\xff\x00\nOopen\n"
	lines := []Line{{event.Stdout, "a"}, {event.Stderr, ""}, {event.Log, "\xff\x00"}, {event.Stdout, "open"}}
	var k Kept
	if k.Encode() != nil || Decode(nil) != nil {
		t.Error("no output is not nil")
	}
	for _, line := range lines[:3] {
		k.Add(line.Stream, []byte(line.Text))
	}
	if got := string(k.Encode(lines[3])); got != stored {
		t.Errorf("encoded as %q", got)
	}
	if got := Decode([]byte(stored)); !slices.Equal(got, lines) {
		t.Errorf("decoded as %q", got)
	}
	if got := Decode([]byte("\x02oa\n")); len(got) != 1 || !strings.Contains(got[0].Text, "newer") {
		t.Errorf("a newer format decoded as %q", got)
	}
}

func TestKeepsBothEnds(t *testing.T) {
	for _, c := range []struct{ width, printed, perEnd int }{
		{15, 2 * maxKeep / 16, maxKeep / 16}, // Exactly fits.
		{15, 200_000, maxKeep / 16},
		{MaxLine, 100, 4},
	} {
		line := func(i int) Line { return Line{event.Stdout, fmt.Sprintf("%0*d", c.width, i)} }
		var k Kept
		var want []Line
		for i := range c.printed {
			k.Add(event.Stdout, []byte(line(i).Text))
			if i < c.perEnd || i >= c.printed-c.perEnd {
				want = append(want, line(i))
			} else if lost := c.printed - 2*c.perEnd; i == c.perEnd {
				want = append(want, Line{event.Log, fmt.Sprintf("[... %d bytes left out, in %d lines ...]", lost*(c.width+1), lost)})
			}
		}
		if got := Decode(k.Encode()); !slices.Equal(got, want) {
			t.Errorf("%+v: kept %d lines, want %d", c, len(got), len(want))
		}
		if cap(k.tail) > 4*maxKeep {
			t.Errorf("%+v: the tail has grown to %d bytes", c, cap(k.tail))
		}
	}
}

func TestResumingEqualsUninterruptedOutput(t *testing.T) {
	for _, lines := range []int{0, 3, 6000, 20000} {
		var whole, parts Kept
		for round := range 3 {
			stored := parts.Encode()
			parts = Kept{}
			parts.Resume(stored)
			for i := range lines {
				line := fmt.Appendf(nil, "%d %0*d", round, i%90, i)
				whole.Add(event.Stderr, line)
				parts.Add(event.Stderr, line)
			}
		}
		if !slices.Equal(parts.Encode(), whole.Encode()) {
			t.Errorf("three rounds of %d lines are kept differently", lines)
		}
	}
}
