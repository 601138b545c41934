package remote

import (
	"context"
	"crypto/tls"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func TestWhichTimeoutApplies(t *testing.T) {
	for _, c := range []struct {
		data      *sdk.Duration
		job, want time.Duration
	}{
		{nil, 0, 30 * time.Second},
		{nil, time.Hour, time.Hour},
		{new(sdk.Duration(time.Minute)), 0, time.Minute},
		{new(sdk.Duration(time.Minute)), time.Hour, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			err := Options{Timeout: c.data}.Exchange(t.Context(), &sdk.Run{Timeout: c.job}, "server", func(ctx context.Context, _ *tls.Config) error {
				if deadline, _ := ctx.Deadline(); time.Until(deadline) != c.want {
					t.Errorf("the limit is %v, want %v", time.Until(deadline), c.want)
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
}
