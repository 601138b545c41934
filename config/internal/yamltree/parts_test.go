package yamltree

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestSplitterMatchesRead(t *testing.T) {
	const valid = "a: 1\njobs:\n# one\n  - {a: [1, 2]}\n  - a: |+\n      - b\n\n    c:\n  -\n    a: b #3\n  - 'x\n    y'\n  - - a\n    - b\nz:\n  - 1\n"
	insertions := []string{
		"\n", "\r\n", " ", "  ", "\t", "- ", "\n- a", "\n  - ", ": ", "? ", "'", `"`, "[", "]", "{", "}", ",", "#", " #2", "|", ">",
		"&x ", "*x ", "!!str ", "\n---\n", "\n...\n", "\njobs:\n", "\u2028", "<<: ",
	}
	splitter := Splitter{Key: "jobs", ItemsPerPart: 1, Skip: func(Checksum) bool { return false }}
	r := rand.New(rand.NewPCG(1, 0))
	split := 0
	const attempts = 5000
	for range attempts {
		text := valid
		for range 1 + r.IntN(3) {
			at := r.IntN(len(text))
			text = text[:at] + insertions[r.IntN(len(insertions))] + text[at+r.IntN(2):]
		}
		got, _ := splitter.Read("f", []byte(text), MaxNodes)
		if got == nil {
			continue
		}
		split++
		want := Read("f", []byte(text), MaxNodes)
		sameComments := slices.Equal(slices.Sorted(maps.Values(got.Comments)), slices.Sorted(maps.Values(want.Comments)))
		if len(want.Problems) > 0 || got.Nodes != want.Nodes || !reflect.DeepEqual(got.Root, want.Root) || !sameComments {
			t.Fatalf("the parts of %q differ from the whole, which has the problems %v", text, want.Problems)
		}
	}
	if split < attempts/10 {
		t.Errorf("only %d texts were split", split)
	}
}
