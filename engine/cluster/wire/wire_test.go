package wire

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

var update = flag.Bool("update", false, "rewrite the golden files of the current version")

// filled returns a value in which every field that JSON could carry is set. Each
// field's value follows from its JSON name, so swapped fields differ.
func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem(), "", map[reflect.Type]bool{})
	return value
}

func fill(v reflect.Value, name string, enclosing map[reflect.Type]bool) {
	number := int64(1 + crc32.ChecksumIEEE([]byte(name))%100)
	switch t := v.Type(); {
	case t == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2027, 1, 1, 0, int(number), len(name), 0, time.UTC)))
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`{"a":1}`))
	case t == reflect.TypeFor[*config.Job]():
		v.Set(reflect.ValueOf(config.NewJob(name)))
	case v.CanInt():
		v.SetInt(number)
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.CanFloat():
		v.SetFloat(float64(number))
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case t.Kind() == reflect.String:
		v.SetString(name)
	case t.Kind() == reflect.Map:
		key, item := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		fill(key, "key", enclosing)
		fill(item, name, enclosing)
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(key, item)
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		fill(v.Elem(), name, enclosing)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
		fill(v.Index(0), name, enclosing)
	case !enclosing[t]:
		enclosing[t] = true
		for field, value := range v.Fields() {
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if tag == "" {
				tag = field.Name
			}
			if field.IsExported() && tag != "-" {
				fill(value, tag, enclosing)
			}
		}
		delete(enclosing, t)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// throughJSON returns the value that another node reads.
func throughJSON[T any](t *testing.T, sent T) (received T) {
	t.Helper()
	if err := json.Unmarshal(must(json.Marshal(sent)), &received); err != nil {
		t.Fatal(err)
	}
	return received
}

// wantSame reports each field that differs.
func wantSame(t *testing.T, path string, got, want reflect.Value) {
	t.Helper()
	switch {
	case reflect.DeepEqual(got.Interface(), want.Interface()):
	case want.Kind() == reflect.Pointer && !got.IsNil() && !want.IsNil():
		wantSame(t, path, got.Elem(), want.Elem())
	case want.Kind() == reflect.Slice && got.Len() == 1 && want.Len() == 1:
		wantSame(t, path, got.Index(0), want.Index(0))
	case want.Kind() == reflect.Struct && want.Type() != reflect.TypeFor[time.Time]():
		for field, value := range want.Fields() {
			if field.IsExported() {
				wantSame(t, path+"."+field.Name, got.FieldByIndex(field.Index), value)
			}
		}
	default:
		t.Errorf("%s does not reach the other node; add it to package wire", path)
	}
}

func wantCarried[Own any, Sent interface{ Model() Own }](t *testing.T, from func(Own) Sent) {
	t.Helper()
	want := filled[Own]()
	wantSame(t, fmt.Sprintf("%T", want), reflect.ValueOf(throughJSON(t, from(want)).Model()), reflect.ValueOf(want))
}

func TestEveryFieldOfTheCoreIsCarried(t *testing.T) {
	wantCarried(t, FromResult)
	wantCarried(t, FromOutput)
	wantCarried(t, FromCancel)
	wantCarried(t, FromEvent)
	wantCarried(t, FromCommand)
	wantCarried(t, FromReply)
	wantCarried(t, FromQuery)
	wantCarried(t, FromReportedRun)

	answer := filled[model.Answer]()
	wantSame(t, "core.Answer", reflect.ValueOf(must(DecodeAnswer(must(EncodeAnswer(answer))))), reflect.ValueOf(answer))

	start := filled[model.Start]()
	offer := throughJSON(t, FromOffer(start))
	// The receiver takes these from its own copy of the config.
	got := offer.Model()
	got.Job = config.NewJob(offer.JobKey)
	got.Vetoes = []*config.Job{config.NewJob(offer.VetoKeys[0])}
	got.Data = start.Data
	wantSame(t, "core.Start", reflect.ValueOf(got), reflect.ValueOf(start))
}

func TestEveryFieldHasAnExplicitName(t *testing.T) {
	seen := map[reflect.Type]bool{reflect.TypeFor[time.Time](): true}
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if name == "" && !field.Anonymous {
					t.Errorf("%s.%s has no JSON name", typ, field.Name)
				}
				if name != "-" {
					check(field.Type)
				}
			}
		}
	}
	for _, message := range []any{ToLeader{}, ToNode{}, NodeInfo{}, answer{}} {
		check(reflect.TypeOf(message))
	}
}

// format is one kind of message.
type format struct {
	// sample has every field set.
	sample []byte
	// relay decodes a message to the engine's types, and encodes those again.
	relay func([]byte) []byte
}

func formatOf[M Message](convert func(*M)) format {
	return format{must(Encode(filled[M]())), func(body []byte) []byte {
		message := must(Decode[M](body))
		convert(&message)
		return must(Encode(message))
	}}
}

func reconvert[Own any, Sent interface{ Model() Own }](list []Sent, from func(Own) Sent) []Sent {
	return Map(Map(list, Sent.Model), from)
}

func formats() map[string]format {
	return map[string]format{
		"presence": formatOf(func(*NodeInfo) {}),
		"receipt":  formatOf(func(r *Receipt) { *r = reconvert(*r, FromTicket) }),
		"command":  formatOf(func(c *Command) { *c = FromCommand(c.Model()) }),
		"to-leader": formatOf(func(m *ToLeader) {
			m.Results = reconvert(m.Results, FromResult)
			m.Progress = reconvert(m.Progress, FromOutput)
			m.Notices = reconvert(m.Notices, FromEvent)
		}),
		"to-node": formatOf(func(m *ToNode) { m.Cancels = reconvert(m.Cancels, FromCancel) }),
		"answer": {must(Encode(filled[answer]())), func(body []byte) []byte {
			return must(EncodeAnswer(must(DecodeAnswer(body))))
		}},
	}
}

// flatten lists a JSON document's values by their paths. It leaves out zero values, which need not be sent.
func flatten(body []byte) map[string]any {
	values := map[string]any{}
	var walk func(string, any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				walk(path+"."+key, item)
			}
		case []any:
			for i, item := range value {
				walk(fmt.Sprint(path, ".", i), item)
			}
		default:
			switch value {
			case nil, false, "", json.Number("0"), "0001-01-01T00:00:00Z":
			default:
				values[path] = value
			}
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	var document any
	must(0, decoder.Decode(&document))
	walk("", document)
	return values
}

// retired lists the paths of the fields that the core no longer has. Their names must not be used again.
func retired() []string { return []string{} }

func wantValuesKept(t *testing.T, file string, before, after []byte) {
	t.Helper()
	kept := flatten(after)
	for path, value := range flatten(before) {
		if kept[path] != value && !slices.Contains(retired(), path) {
			t.Errorf("%s: %s was %v, and is now %v", file, path, value, kept[path])
		}
	}
}

// A golden file must have every field that is sent now. With -update it may gain fields, and never loses one.
func TestGoldenFilesOfThisVersion(t *testing.T) {
	for name, format := range formats() {
		file := filepath.Join("testdata", fmt.Sprint("v", Version), name+".json")
		var want bytes.Buffer
		must(0, json.Indent(&want, append(format.sample, '\n'), "", "  "))
		golden, err := os.ReadFile(file)
		if err == nil {
			wantValuesKept(t, file, golden, format.relay(golden))
		}
		if *update && !t.Failed() {
			must(0, os.MkdirAll(filepath.Dir(file), 0o755))
			must(0, os.WriteFile(file, want.Bytes(), 0o644))
		} else if !bytes.Equal(golden, want.Bytes()) {
			t.Errorf("%s is not what is sent now; if a field was added, run this test with -update", file)
		}
	}
}

// The files in testdata/v0 were captured from the database of a cluster of the
// first release, one message a line. Encoding them again shows that this release
// also writes the names that those nodes read.
func TestMessagesOfTheFirstReleaseAreUnderstood(t *testing.T) {
	for name, format := range formats() {
		file := filepath.Join("testdata", "v0", name+".jsonl")
		messages := must(os.ReadFile(file))
		if len(messages) == 0 {
			t.Errorf("%s is empty", file)
		}
		for message := range bytes.Lines(messages) {
			wantValuesKept(t, file, message, format.relay(message))
		}
	}
}

func TestARequestThatNamesATriggerHasItsOwnVerb(t *testing.T) {
	named := model.Command{Verb: model.DoTrigger, Job: "a", Trigger: "eu"}
	if sent := FromCommand(named); sent.Verb == model.DoTrigger || !reflect.DeepEqual(sent.Model(), named) {
		t.Errorf("it is sent as %+v, and read as %+v", sent, sent.Model())
	}
	if sent := FromCommand(model.Command{Verb: model.DoTrigger, Job: "a"}); sent.Verb != model.DoTrigger {
		t.Errorf("a plain request is sent as %q", sent.Verb)
	}
}

func TestACommandWithNewOptionsHasItsOwnVerb(t *testing.T) {
	for _, command := range []model.Command{
		{Verb: model.DoPause, Job: "a", For: time.Hour},
		{Verb: model.DoStandby, Reason: "upgrade"},
		{Verb: model.DoAddTrigger, Job: "a", NewTrigger: &config.TriggerSpec{Every: "5s", From: "finish"}},
	} {
		if sent := FromCommand(command); sent.Verb == command.Verb || !reflect.DeepEqual(sent.Model(), command) {
			t.Errorf("%+v is sent as %+v, and read as %+v", command, sent, sent.Model())
		}
	}
	if sent := FromCommand(model.Command{Verb: model.DoPause, Job: "a"}); sent.Verb != model.DoPause {
		t.Errorf("a plain pause is sent as %q", sent.Verb)
	}
}
