package secret

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func keeperWith(values ...string) *Keeper {
	k, all := New(), map[source]string{}
	for i, value := range values {
		all[source{name: fmt.Sprint(i), protection: neverStore}] = value
	}
	k.registry.remember(all)
	return k
}

func TestMask(t *testing.T) {
	k := keeperWith("short", "äöüäö", "abcdef", "defghi", "abcdef-longer", "line one\r\n  line two\r\nend", "ab\ncd\nef", `p"ss w/<ö>`)
	for text, want := range map[string]string{
		"short äöüäö abcde end":                "short äöüäö abcde end",
		"<abcdef> abcdefabcdef":                "<***> ******",
		"abcdefghi, abcdef-long abcdef-longer": "***, ***-long ***",
		"line two; line one":                   "***; ***",
		"ab\ncd\nef":                           "***",
		`"line one\r\n  line two\r\nend"`:      `"***"`,
		`p\"ss w/<ö> p\"ss w/\u003cö\u003e p\"ss w/<\u00f6> p\"ss w\/<\u00f6>`:      "*** *** *** ***",
		"p%22ss+w%2F%3C%C3%B6%3E p%22ss%20w%2F%3C%C3%B6%3E p%22ss%20w/%3C%C3%B6%3E": "*** *** ***",
	} {
		if got := k.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

// slowMask is the rule itself: a Mask for each run of overlapping secrets.
func slowMask(text string, secrets []string) string {
	var out strings.Builder
	done := 0
	for i := range len(text) {
		for _, s := range secrets {
			if strings.HasPrefix(text[i:], s) {
				if i >= done {
					out.WriteString(Mask)
				}
				done = max(done, i+len(s))
			}
		}
		if i >= done {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

func TestStreamAgreesWithTheRuleWhereverItIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(n int) string { // Of two letters, so that secrets often overlap.
		b := make([]byte, n)
		for i := range b {
			b[i] = "aab"[random.IntN(3)]
		}
		return string(b)
	}
	for range 2000 {
		secrets := make([]string, 1+random.IntN(8))
		for i := range secrets {
			secrets[i] = word(minLength + random.IntN(5))
		}
		k, text := keeperWith(secrets...), word(random.IntN(200))
		var s Stream
		var got []byte
		for rest := []byte(text); len(rest) > 0; {
			n := min(len(rest), 1+random.IntN(12))
			got, rest = append(got, s.Write(k, rest[:n])...), rest[n:]
		}
		got = append(got, s.Flush(k)...)
		if want := slowMask(text, secrets); string(got) != want || k.Mask(text) != want {
			t.Fatalf("%q with %q:\nstream %s\nwhole  %s\nwant   %s", text, secrets, got, k.Mask(text), want)
		}
	}
}

func TestStreamHoldsBackOnlyWhatMayBeASecret(t *testing.T) {
	k := keeperWith("aaaaaa")
	var s Stream
	if got := string(s.Write(k, []byte("a line\nand a"))); got != "a line\nand " {
		t.Errorf("passed %q", got)
	}
	for range 100 {
		s.Write(k, []byte("aaaaaaaaaa"))
	}
	if len(s.held.text) >= minLength {
		t.Errorf("an endless secret has %d bytes held", len(s.held.text))
	}
}

type collector []event.Event

func (c *collector) Publish(events ...event.Event) { *c = append(*c, events...) }

func TestSink(t *testing.T) {
	var got collector
	events := []event.Event{
		{Note: "plain"},
		{Error: "e hunter2", Note: "n hunter2", Line: "l hunter2"},
		{Output: "o hunter2", Key: "k hunter2"},
		{Inputs: map[string]string{"a": "i hunter2", "b": "plain"}},
	}
	want := collector{
		events[0],
		{Error: "e ***", Note: "n ***", Line: "l ***"},
		{Output: "o ***", Key: "k ***"},
		{Inputs: map[string]string{"a": "i ***", "b": "plain"}},
	}
	keeperWith("hunter2").Sink(&got).Publish(events...)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("published %+v", got)
	}
	if events[1].Line != "l hunter2" || events[3].Inputs["a"] != "i hunter2" {
		t.Error("the caller's events were changed")
	}
}

func BenchmarkStream(b *testing.B) {
	for _, input := range []struct{ name, line string }{
		{"plain", "2027-01-01 copied 4096 rows from orders to the archive in 12 ms\n"},
		{"escapes", `{"at":"2027-01-01T09:00:00+01:00","msg":"GET \"/a%20b?c=d%2Fe\" 200\n","ms":12}` + "\n"},
	} {
		chunk := []byte(strings.Repeat(input.line, 512))
		for _, n := range []int{1, 1000} {
			b.Run(fmt.Sprint(input.name, "/", n, " secrets"), func(b *testing.B) {
				secrets := make([]string, n)
				for i := range secrets {
					secrets[i] = fmt.Sprintf("%x/+", uint64(i+1)*0x9e3779b97f4a7c15)
				}
				k := keeperWith(secrets...)
				var s Stream
				b.SetBytes(int64(len(chunk)))
				for b.Loop() {
					s.Write(k, chunk)
				}
			})
		}
	}
}
