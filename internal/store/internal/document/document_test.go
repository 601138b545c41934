package document

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// This test fails if a field is added to one of the documents, but not to its encoder.
func TestDocumentsAreThoseOfEncodingJSON(t *testing.T) {
	t.Run("job", func(t *testing.T) { compare(t, AppendJob) })
	t.Run("position", func(t *testing.T) { compare(t, AppendPosition) })
	t.Run("detail", func(t *testing.T) { compare(t, AppendDetail) })
}

func compare[T any](t *testing.T, write func([]byte, *T) ([]byte, error)) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var state T
		fill(t, random, reflect.ValueOf(&state).Elem())
		want, err := json.Marshal(&state)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := write([]byte("before"), &state); err != nil || string(got) != "before"+string(want) {
			t.Fatalf("got %s, %v\nwant before%s", got, err, want)
		}
	}
}

// fill sets about half of a value's fields.
func fill(t *testing.T, random *rand.Rand, v reflect.Value) {
	texts := []string{"nightly/backup", "*/5 * * * *", `a "b"`, `c:\d`, "<", ">", "&", "{", "tab\t", "\x7f", "né", "\xff", "\u2028", "\x00[1,\"<\"]"}
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.UnixMilli(random.Int64N(1 << 42)).UTC()))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			if random.IntN(2) == 0 {
				fill(t, random, field)
			}
		}
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		if n := random.IntN(3); v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			fill(t, random, v.Index(i))
		}
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range random.IntN(3) {
			key := reflect.New(v.Type().Key()).Elem()
			value := reflect.New(v.Type().Elem()).Elem()
			fill(t, random, key)
			fill(t, random, value)
			v.SetMapIndex(key, value)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		switch v.Interface().(type) {
		case *model.Paging, *model.PartitionActivity, *config.TriggerSpec:
			fill(t, random, v.Elem()) // encoding/json writes the other types.
		}
	case v.Kind() == reflect.String:
		v.SetString(texts[random.IntN(len(texts))])
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(random.Uint64()))
	case v.CanUint():
		v.SetUint(random.Uint64())
	default:
		t.Fatalf("fill cannot make a %s", v.Type())
	}
}

func TestATimeThatCannotBeReadBackIsAnError(t *testing.T) {
	if text, err := AppendPosition(nil, &model.Position{Next: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}); err == nil {
		t.Errorf("wrote %s", text)
	}
}

func BenchmarkDocuments(b *testing.B) {
	now := time.Now().UTC().Truncate(time.Millisecond)
	job := model.JobRecord{Key: "backup", Digest: 1 << 60, Last: model.Outcome{Run: 1 << 60, Status: model.Succeeded, At: now}, LastSuccess: now, SucceededAt: now}
	position := model.Position{ID: 1, Job: "backup", Schedule: "every 1h", LoadedAt: now, After: now, Next: now, Previous: now, LastRun: now}
	b.Run("own", func(b *testing.B) {
		for buffer := []byte(nil); b.Loop(); {
			buffer, _ = AppendJob(buffer[:0], &job)
			buffer, _ = AppendPosition(buffer[:0], &position)
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		for b.Loop() {
			_, _ = json.Marshal(&job)
			_, _ = json.Marshal(&position)
		}
	})
}
