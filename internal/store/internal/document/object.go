package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/input"
)

// object is a JSON object that is being written. It keeps its first error.
type object struct {
	b   []byte
	err error
}

func newObject(b []byte) object { return object{b: append(b, '{')} }

func (o *object) close() ([]byte, error) { return append(o.b, '}'), o.err }

func (o *object) begin() { o.b = append(o.b, '{') }

func (o *object) end() { o.b = append(o.b, '}') }

func (o *object) key(name string) *object {
	if o.b[len(o.b)-1] != '{' {
		o.b = append(o.b, ',')
	}
	o.quoted(name)
	o.b = append(o.b, ':')
	return o
}

// quoted writes a string that needs no escapes.
func (o *object) quoted(text string) {
	o.b = append(o.b, '"')
	o.b = append(o.b, text...)
	o.b = append(o.b, '"')
}

func (o *object) int(n int64) { o.b = strconv.AppendInt(o.b, n, 10) }

func (o *object) quotedInt(n int64) { o.quoted(string(strconv.AppendInt(make([]byte, 0, 20), n, 10))) }

func (o *object) quotedUint(n uint64) {
	o.quoted(string(strconv.AppendUint(make([]byte, 0, 20), n, 10)))
}

func (o *object) text(text string) {
	if strings.ContainsFunc(text, needsEscape) {
		marshal(o, new(text))
		return
	}
	o.quoted(text)
}

func needsEscape(r rune) bool {
	return r < ' ' || r > '~' || r == '"' || r == '\\' || r == '<' || r == '>' || r == '&'
}

func (o *object) time(t time.Time) {
	b, err := t.AppendText(append(o.b, '"'))
	if err != nil {
		o.err = cmp.Or(o.err, err)
		return
	}
	b = append(b, '"')
	o.b = b
}

func (o *object) optionalText(name, text string) {
	if text != "" {
		o.key(name).text(text)
	}
}

func (o *object) optionalInt(name string, n int64) {
	if n != 0 {
		o.key(name).int(n)
	}
}

// optionalInputs does not use encoding/json, which would check the output of MarshalJSON byte by byte.
func (o *object) optionalInputs(inputs input.Values) {
	if len(inputs) == 0 {
		return
	}
	text, err := inputs.MarshalJSON()
	o.err = cmp.Or(o.err, err)
	out := bytes.NewBuffer(o.key("inputs").b)
	json.HTMLEscape(out, text)
	o.b = out.Bytes()
}

func (o *object) optionalBool(name string, value bool) {
	if value {
		o.key(name)
		o.b = append(o.b, "true"...)
	}
}

func (o *object) optionalTime(name string, t time.Time) {
	if !t.IsZero() {
		o.key(name).time(t)
	}
}

// optional writes a rarely used field with encoding/json, if it is present.
func optional[T any](o *object, name string, value *T, present bool) {
	if present {
		marshal(o.key(name), value)
	}
}

func marshal[T any](o *object, value *T) {
	text, err := json.Marshal(value)
	o.b = append(o.b, text...)
	o.err = cmp.Or(o.err, err)
}
