package sdktest_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

// Sell is a job that uses all that a run has, and fails when its stock runs out.
type Sell struct {
	Count int `json:"count" jsonschema:"required,minimum=1"`
}

func (s Sell) Run(ctx context.Context, run *sdk.Run) error {
	var state struct {
		Stock int `json:"stock"`
	}
	err := run.State.Load(&state)
	state.Stock -= s.Count
	fmt.Fprintln(run.Stdout, "sold to", run.Inputs["customer"])
	run.Log.Info("counted", "left", state.Stock)
	err = errors.Join(err, run.State.Save(state),
		run.Scheduler.AddTrigger(ctx, "restock", sdk.Trigger{Name: "daily", Cron: "@daily"}),
		run.Scheduler.RemoveTrigger(ctx, run.Job, run.Trigger))
	if state.Stock < 0 {
		return errors.New("sold out")
	}
	return err
}

func ExampleRun() {
	got := sdktest.Run(context.Background(), new(Sell), sdktest.Given{
		Data:  `{"count": 2}`,
		State: `{"stock": 5}`,
		Run:   sdk.Run{Inputs: map[string]string{"customer": "shop 7"}},
	})
	fmt.Print(got.Stdout, got.Log)
	fmt.Println(got.Err, got.State, got.Added[0].Trigger.Cron, got.Removed)
	// Output:
	// sold to shop 7
	// level=INFO msg=counted left=3
	// <nil> {"stock":3} @daily [{test test}]
}

func TestFailureKeepsOutputAndNothingElse(t *testing.T) {
	got := sdktest.Run(t.Context(), &Sell{Count: 2}, sdktest.Given{State: `{"stock": 1}`})
	want := sdktest.Result{Err: errors.New("sold out"), Stdout: "sold to \n", Log: "level=INFO msg=counted left=-1\n", State: `{"stock":1}`}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestRefusesWhatTheEngineWould(t *testing.T) {
	for want, given := range map[string]sdktest.Given{
		"missing property 'count'": {Data: `{}`},
		"minimum":                  {Data: `{"count": 0}`},
		"'cuont' not allowed":      {Data: `{"count": 1, "cuont": 1}`},
		"bad data":                 {Data: `{`},
		"not a JSON object":        {State: `[]`},
	} {
		if got := sdktest.Run(t.Context(), new(Sell), given); got.Stdout != "" || !strings.Contains(fmt.Sprint(got.Err), want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
	if got := sdktest.Run(t.Context(), Sell{}, sdktest.Given{Data: `{"count": 1}`}); !strings.Contains(fmt.Sprint(got.Err), "not a pointer") {
		t.Errorf("with a job that cannot be filled, got %v", got.Err)
	}
}

type withDefault struct {
	Count int      `json:"count" jsonschema:"default=3"`
	Other sdk.Rest `json:"-"`
}

func (j *withDefault) Run(_ context.Context, run *sdk.Run) error {
	_, err := fmt.Fprint(run.Stdout, j.Count, len(j.Other))
	return err
}

func TestDefaultsApply(t *testing.T) {
	for _, c := range []struct {
		job        withDefault
		data, want string
	}{
		{withDefault{}, "", "3 0"},
		{withDefault{}, `{}`, "3 0"},
		{withDefault{}, `{"count": 0}`, "0 0"},
		{withDefault{Count: 5, Other: sdk.Rest{"x": []byte("1")}}, "", "5 1"},
	} {
		if got := sdktest.Run(t.Context(), &c.job, sdktest.Given{Data: c.data}); got.Err != nil || got.Stdout != c.want {
			t.Errorf("with %q: %+v, want %q", c.data, got, c.want)
		}
	}
}
