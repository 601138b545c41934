package yamltree

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

func show(v *data.Value) string {
	var parts []string
	switch {
	case v == nil:
		return "nothing"
	case v.Kind == data.Null:
		return "null"
	case v.Kind == data.Plain:
		return v.Text
	case v.Kind == data.Quoted:
		return strconv.Quote(v.Text)
	case v.Kind == data.List:
		for _, item := range v.Items {
			parts = append(parts, show(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for _, f := range v.Fields {
		parts = append(parts, f.Key+": "+show(f.Value))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func problems(doc *Document) string {
	var lines []string
	for _, p := range doc.Problems {
		lines = append(lines, p.Pos.String()+": "+p.Cause)
	}
	return strings.Join(lines, "\n")
}

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var good = []struct{ name, text, want string }{
	{"as typed", "a: [no, 010, 1.10, 2026-01-02, '7', !!str 8, ~]", `{a: [no, 010, 1.10, 2026-01-02, "7", "8", null]}`},
	{"BOM", "\ufeffa: é\n", "{a: é}"},
	{"UTF-16LE", utf16(unicode.LittleEndian, "a: é\r\nb: 😀\r\n"), "{a: é, b: 😀}"},
	{"UTF-16BE", utf16(unicode.BigEndian, "a: é\n"), "{a: é}"},
	{"CRLF", "a: |\r\n  x\r\n  y\r\nb: 1\r\n", `{a: "x\ny\n", b: 1}`},
	{"CR", "a: 1\rb: 2\r", "{a: 1, b: 2}"},
	{"markers", "---\na: 1\n...\n", "{a: 1}"},
	{"stray markers", "---\n---\na: 1\n---\n# end\n", "{a: 1}"},
	{"directive", "%YAML 1.2\n---\na: 1\n", "{a: 1}"},
	{"tabs that are no indentation", "a:\t'x'\t\n\t\n\t# note\nb: 2\n", `{a: "x", b: 2}`},
	{"comments only", "# nothing\n", "nothing"},
	{"merges", "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz: {<<: [*x, *y], a: 3}", "{x: {a: 1, b: 1}, y: {b: 2, c: 2}, z: {a: 3, b: 1, c: 2}}"},
	{"quoted merge key", `{"<<": 1}`, "{<<: 1}"},
	{"block text", "a: |\n  * * *\n  \t! [[\n  \u00a0'\nb: 1", `{a: "* * *\n\t! [[\n\u00a0'\n", b: 1}`},
	{"folded plain text", "- a: x [[\n    ! 'y\n  b: 1", "[{a: x [[ ! 'y, b: 1}]"},
	{"quoted text", "a: \"x \\\"\n  ! \u00a0\"\nb: 'it''s ! [['", `{a: "x \" ! \u00a0", b: "it's ! [["}`},
	{"French", "a: Note\u00a0:\u00a0x", "{a: Note\u00a0:\u00a0x}"},
	{"JSON", "{\n\t\"a\": [1, {\"b\":2}],\n\t\"c\": []\n}", "{a: [1, {b: 2}], c: []}"},
	{"explicit key", "? a\n: - 1\n  - - 2\n", "{a: [1, [2]]}"},
}

func TestRead(t *testing.T) {
	for _, c := range good {
		t.Run(c.name, func(t *testing.T) {
			doc := Read("f", []byte(c.text), MaxNodes)
			if got := show(doc.Root); got != c.want || len(doc.Problems) > 0 {
				t.Errorf("got %s, want %s\n%s", got, c.want, problems(doc))
			}
		})
	}
}

var bad = []struct{ name, text, want, tree string }{
	{
		"stars", "a: * * * * *\nb: [*/5 *, é, @daily]\nc: |\n  * x\n",
		"f:1:4: YAML reads an unquoted * as an alias\nf:2:5: YAML reads an unquoted * as an alias\nf:2:15: YAML does not let an unquoted value start with @",
		`{a: * * * * *, b: [*/5 *, é, @daily], c: "* x\n"}`,
	},
	{"bang", "a: ! grep x", "f:1:4: YAML would drop the ! that starts this value", "{a: ! grep x}"},
	{
		"tabs", "a:\n  - b: 1\n\tc: 2\n  \td: 3\n",
		"f:3:1: YAML does not allow a tab in indentation\nf:4:3: YAML does not allow a tab in indentation", "",
	},
	{
		"non-breaking spaces", "a:\n\u00a0\u00a0b:\u00a01\n  c: 2\n",
		"f:2:1: this is a non-breaking space, which YAML does not treat as a space", "{a: {b: 1, c: 2}}",
	},
	{"fence", "```yaml\na: 1\n```\n", "f:1:1: this is a Markdown fence, not YAML\nf:3:1: this is a Markdown fence, not YAML", "{a: 1}"},
	{"Latin-1", "a: 1\nb: caf\xe9\n", "f:2:7: the byte 0xE9 is not UTF-8", "nothing"},
	{"control", "a: \x1b[0m", "f:1:4: YAML does not allow the control character U+001B", "nothing"},
	{"open quote", "a: 1\nb: 'x\nc: 2\n", "f:2:4: this quote is never closed", "nothing"},
	{"open bracket", "a: [1\nb: 2\n", "f:2:2: the bracket at line 1, column 4 needs a comma or its ] here", "nothing"},
	{"colon", "a: echo b: c", "f:1:10: this colon starts a map, which is not allowed here", "nothing"},
	{"no colon", "a: 'x'\nb\nc: 1", "f:2:1: this is not of the form key: value", "nothing"},
	{"indentation", "a:\n  - b: 1\n    c: 2\n   d: 3\n", "f:4:4: this is not a valid part of the surrounding list or map", "nothing"},
	{"escape", `a: "C:\dir"`, "f:1:7: this backslash starts an invalid escape sequence inside double quotes", "nothing"},
	{"unknown anchor", "a: 1\nb: *nope", "f:2:4: a value that starts with * is an alias, and no anchor of that name comes before it", "nothing"},
	{"circle", "a: &x [*x]", "f:1:8: the alias *x is inside its own anchor", "nothing"},
	{"second document", "a: 1\n---\nb: 2\n", "f:2:1: a second YAML document starts here", "{a: 1}"},
	{"duplicate", "a: 1\nb: 2\na: 3", `f:3:1: the key "a" is already set on line 1`, "{a: 1, b: 2}"},
	{"duplicate among many", "{a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,\nr,a}", "f:2:1: the key \"r\" is already set on line 1\nf:2:3: the key \"a\" is already set on line 1", ""},
	{"odd keys", "<<: {[x]: 1}\n1: 2", "f:1:6: a key must be text, not a list or a map", "{1: 2}"},
	{"merge of text", "<<: x", "f:1:5: << can only merge maps, and this is not a map", "{}"},
	{"tag", "a: !env HOME", `f:1:4: a value that starts with ! is a YAML tag, which has no meaning here`, ""},
}

func TestProblems(t *testing.T) {
	for _, c := range bad {
		t.Run(c.name, func(t *testing.T) {
			doc := Read("f", []byte(c.text), MaxNodes)
			if got := problems(doc); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
			if got := show(doc.Root); c.tree != "" && got != c.tree {
				t.Errorf("read on as %s, want %s", got, c.tree)
			}
		})
	}
}

func TestDepthLimitIsExact(t *testing.T) {
	flow := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for name, nest := range map[string]func(int) string{
		"flow":  flow,
		"block": func(n int) string { return strings.Repeat("- ", n) + "x" },
		"alias": func(n int) string { return fmt.Sprintf("- &a %s\n- [[*a]]", flow(n-3)) },
	} {
		if doc := Read("f", []byte(nest(MaxDepth)), MaxNodes); doc.Root == nil {
			t.Errorf("%s at the limit: %s", name, problems(doc))
		}
		if doc := Read("f", []byte(nest(MaxDepth+1)), MaxNodes); !strings.Contains(problems(doc), tooDeep) {
			t.Errorf("%s past the limit: %q", name, problems(doc))
		}
	}
}

func TestNodeLimitIsExact(t *testing.T) {
	text := []byte("a: &a [1, 2]\nb: [*a, *a]")
	if doc := Read("f", text, 13); doc.Root == nil || doc.Nodes != 13 {
		t.Errorf("at the limit: %d nodes, %s", doc.Nodes, problems(doc))
	}
	if got, want := problems(Read("f", text, 12)), "f:2:9: "+tooManyNodes; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func countNodes(n *yaml.Node) int {
	total := 1
	for _, child := range n.Content {
		total += countNodes(child)
	}
	return total
}

// A prescan that counted too many would refuse a good file, and one that
// counted too few would let a huge one through to the library.
func TestPrescanCountsNodesLikeTheLibrary(t *testing.T) {
	texts := []string{"-\n-\n- -\n", "{a, b, c}", "[a: 1, [], {}, '', &x y, *x,]"}
	for _, c := range good {
		texts = append(texts, c.text)
	}
	for _, raw := range texts {
		text, _ := decodeText("f", []byte(raw))
		root, _ := parse("f", text)
		if root == nil {
			continue
		}
		const rootNode = 1
		if got, want := MaxNodes-prescan(text, MaxNodes).budget+rootNode, countNodes(root); got != want {
			t.Errorf("%q: counted %d nodes of %d", raw, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range good {
		f.Add([]byte(c.text))
	}
	for _, c := range bad {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		doc := Read("f", content, 10_000)
		for _, p := range doc.Problems {
			if p.Pos.File != "f" || p.Cause == "" || p.Remedy == "" || strings.Contains(p.Error(), "\n") {
				t.Errorf("malformed problem %#v", p)
			}
		}
	})
}
