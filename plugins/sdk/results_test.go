package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk/sdktest"
)

// Collect passes the names of new files to the job that comes after it.
type Collect struct {
	Files string `json:"files"`
}

func (c Collect) Run(_ context.Context, run *sdk.Run) error {
	if c.Files == "" {
		return sdk.Skip
	}
	return run.SetResult("files", c.Files)
}

func ExampleRun_SetResult() {
	for _, job := range []Collect{{Files: "a.csv"}, {}} {
		got := sdktest.Run(context.Background(), job, sdktest.Given{})
		fmt.Println(got.Results, got.Skipped, got.Err)
	}
	// Output:
	// map[files:a.csv] false <nil>
	// map[] true <nil>
}

func TestSkipDoesNotHideAFailure(t *testing.T) {
	for _, c := range []struct {
		err  error
		want bool
	}{
		{sdk.Skip, true},
		{fmt.Errorf("no files: %w", sdk.Skip), true},
		{nil, false},
		{errors.New("nothing to do"), false},
		{errors.Join(sdk.Skip, io.ErrShortWrite), false},
		{fmt.Errorf("%w, and then %w", sdk.Skip, io.ErrShortWrite), false},
		{sdk.Permanent(sdk.Skip), false},
	} {
		if sdk.IsSkip(c.err) != c.want {
			t.Errorf("IsSkip(%v) is not %t", c.err, c.want)
		}
	}
}
