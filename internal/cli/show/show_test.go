package show

import (
	"bufio"
	"strings"
	"testing"
	"time"
)

func TestTextSpellsOutWhatSteersATerminal(t *testing.T) {
	for typed, want := range map[string]string{
		"plain \"é\" \\ 日本\t\ufffd": "plain \"é\" \\ 日本\t\ufffd",
		"\x1b[2J\a\x00\x7f":         `\x1b[2J\a\x00\x7f`,
		"a\r\nb":                    `a\r\nb`,
		"\u009b31m\u202e\u2028":     `\u009b31m\u202e\u2028`,
		"\x9b\xff":                  `\x9b\xff`,
	} {
		if got := Text(typed); got != want {
			t.Errorf("Text(%q) = %q, want %q", typed, got, want)
		}
	}
}

func TestTableAlignsByWhatATerminalShows(t *testing.T) {
	table := NewTable(false, "JOB", "UNUSED", "NOTE")
	table.Add(Red, "日本語", "", "wide")
	table.Add(Plain, "e\u0301", "", "combined")
	table.Add(Plain, "a\tb", "", "")
	var got strings.Builder
	w := bufio.NewWriter(&got)
	table.Print(w)
	w.Flush()
	if want := "JOB     NOTE\n日本語  wide\ne\u0301       combined\na\\tb\n"; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 12 * time.Millisecond: "12ms", 1254 * time.Millisecond: "1.25s",
		200400 * time.Millisecond: "3m20s", 51*time.Hour + 10*time.Second: "2d3h",
	} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%d) = %s, want %s", d, got, want)
		}
	}
}
