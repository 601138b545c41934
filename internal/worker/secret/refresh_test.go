package secret

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

func TestAHungMountDelaysOnlyItsUsers(t *testing.T) {
	local, share := t.TempDir(), t.TempDir()
	remote := file(filepath.Join(share, "token"))
	write(t, local, "token", "local-one")
	write(t, share, "token", "remote-one")
	synctest.Test(t, func(t *testing.T) {
		k, back := New(), make(chan struct{})
		var hanging atomic.Int32
		k.read = func(path string) (string, error) {
			if path == remote.Name {
				hanging.Add(1)
				<-back
			}
			return readFile(path)
		}
		began := time.Now()
		k.Learn(local, []data.Ref{file("token"), remote})
		write(t, local, "token", "local-second")
		for range 10 {
			k.Refresh()
		}
		if took := time.Since(began); took != folderTimeout || k.Mask("local-one local-second") != "*** ***" {
			t.Errorf("took %v, and masks as %q", took, k.Mask("local-one local-second"))
		}
		for range 10 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if _, err := k.ResolveContext(ctx, local, remote); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("its user got %v", err)
			}
			cancel()
		}
		if n := hanging.Load(); n != 2 {
			t.Errorf("%d threads hang", n)
		}
		close(back)
		synctest.Wait()
		write(t, share, "token", "remote-second")
		k.Refresh()
		if got := k.Mask("remote-one remote-second"); got != "*** ***" {
			t.Errorf("once it is back: %q", got)
		}
	})
}

func TestAHiddenValueStaysMaskedAcrossReloads(t *testing.T) {
	k := New()
	k.Hide("literal-token")
	k.Hide("literal-password")
	k.Learn("", nil)
	for _, letter := range "abc" {
		k.registry.remember(map[source]string{{name: "rotating"}: strings.Repeat(string(letter), maxOldBytes/2+1)})
	}
	if got := k.Mask("literal-token literal-password"); got != "*** ***" {
		t.Errorf("masked as %q", got)
	}
}
