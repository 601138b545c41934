package proc

import (
	"io"
	"strings"
	"testing"
)

func TestMergedPipesKeepTheOrderOfUnreadOutput(t *testing.T) {
	texts := []string{strings.Repeat("a line of output\n", 3000), "an error\n"}
	for range 50 {
		for first := range 2 {
			var got strings.Builder
			pipes := mergedPipes(t, &got)
			for _, i := range []int{first, 1 - first} {
				if _, err := io.WriteString(pipes[i].Child, texts[i]); err != nil {
					t.Fatal(err)
				}
			}
			for _, p := range pipes {
				p.StartCopying()
			}
			for _, p := range pipes {
				p.Finish()
			}
			if got.String() != texts[first]+texts[1-first] {
				t.Fatalf("pipe %d was written first, but the error is at byte %d of %d", first, strings.Index(got.String(), texts[1]), got.Len())
			}
			if pipes[0].merger.arrivals != nil {
				t.Fatal("the epoll instance is still open")
			}
		}
	}
}

func mergedPipes(t *testing.T, to io.Writer) (pipes []*Pipe) {
	for range 2 {
		p, err := NewPipe(to)
		if err != nil {
			t.Fatal(err)
		}
		pipes = append(pipes, p)
	}
	Merge(pipes)
	return pipes
}
