package secret

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

// streamed masks text in chunks of random sizes.
func streamed(k *Keeper, random *rand.Rand, text string) string {
	var s Stream
	var got []byte
	for rest := []byte(text); len(rest) > 0; {
		n := min(len(rest), 1+random.IntN(5))
		got = append(got, s.Write(k, rest[:n])...)
		rest = rest[n:]
	}
	return string(append(got, s.Flush(k)...))
}

// randomURLEncoding escapes % and any other characters, as some encoder might.
func randomURLEncoding(random *rand.Rand, text string) string {
	format := []string{"%%%02x", "%%%02X"}[random.IntN(2)]
	isForm := random.IntN(2) == 0
	var b []byte
	for _, c := range []byte(text) {
		switch {
		case isForm && c == ' ':
			b = append(b, '+')
		case c == '%' || c == '\\' || isForm && c == '+' || random.IntN(2) == 0:
			b = fmt.Appendf(b, format, c)
		default:
			b = append(b, c)
		}
	}
	return string(b)
}

func jsonEncoding(text string) string {
	quoted, _ := json.Marshal(text)
	return unquoted(string(quoted))
}

// randomJSONEncoding writes each character in any way that JSON allows.
func randomJSONEncoding(random *rand.Rand, text string) string {
	format := []string{`\u%04x`, `\u%04X`}[random.IntN(2)]
	var b []byte
	for _, r := range text {
		switch {
		case random.IntN(2) == 0:
			for _, unit := range utf16.Encode([]rune{r}) {
				b = fmt.Appendf(b, format, unit)
			}
		case r == '/' && random.IntN(2) == 0:
			b = append(b, `\/`...)
		default:
			b = append(b, jsonEncoding(string(r))...)
		}
	}
	return string(b)
}

func TestEveryURLAndJSONSpellingIsMasked(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	parts := []string{"a", "n", "u", "Z", "4", "1", "%", "%41", "+", " ", `\`, `"`, "'", "/", "=", "&", "<", "!", "~", "\t", "\x01", "é", "世", "😀"}
	for range 1000 {
		var secret string
		for !longEnough(secret) || random.IntN(4) > 0 {
			secret = strings.TrimSpace(secret + parts[random.IntN(len(parts))] + parts[random.IntN(len(parts))])
		}
		k := keeperWith(secret, secret[:len(secret)/2]+"-another")
		for _, spelling := range []string{
			secret, unquoted(strconv.Quote(secret)), unquoted(strconv.QuoteToASCII(secret)),
			randomURLEncoding(random, secret), randomJSONEncoding(random, secret),
			randomURLEncoding(random, url.QueryEscape(secret)), randomJSONEncoding(random, url.QueryEscape(secret)),
			randomURLEncoding(random, jsonEncoding(secret)), randomJSONEncoding(random, jsonEncoding(secret)),
		} {
			text := "[" + spelling + "]"
			whole, inChunks := k.Mask(text), streamed(k, random, text)
			if whole != "[***]" || inChunks != whole {
				t.Fatalf("%q spelled %s is masked as %s, and in chunks as %s", secret, text, whole, inChunks)
			}
		}
	}
}

func TestEscapesAroundASecretAreKept(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	k := keeperWith("abcdef", "nice+try")
	for text, want := range map[string]string{
		`100%abcdef C:\nice+try`:               `100%*** C:\***`,
		`%41abcdef%42 \u0041abcdef\n`:          `%41***%42 \u0041***\n`,
		`abcde%67 abcde%6 nice try nice%20try`: `abcde%67 abcde%6 nice try nice%20try`,
		`abcde\ud83d \ud83d\u00 \`:             `abcde\ud83d \ud83d\u00 \`,
	} {
		if whole, inChunks := k.Mask(text), streamed(k, random, text); whole != want || inChunks != want {
			t.Errorf("%s is masked as %s, and in chunks as %s", text, whole, inChunks)
		}
	}
}

// Each pair of backslashes can be read in two ways, which must not multiply.
func TestASecretOfBackslashesIsMasked(t *testing.T) {
	k := keeperWith(strings.Repeat(`\`, 64) + "x")
	if got := k.Mask(strings.Repeat(`\`, 128) + "x"); got != Mask {
		t.Errorf("masked as %s", got)
	}
}

func TestACompleteLineIsNotHeldBack(t *testing.T) {
	k := keeperWith("abcdef")
	for _, line := range []string{"100%\n", "C:\\\n", "\\u00\n", "\\ud83d\n", "a+\n"} {
		var s Stream
		if got := string(s.Write(k, []byte(line))); got != line {
			t.Errorf("of %q, passed %q", line, got)
		}
	}
}
