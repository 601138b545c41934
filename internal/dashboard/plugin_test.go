package dashboard_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func TestRejectedPluginHasABanner(t *testing.T) {
	b := launch(t)
	e := start(t, gated)
	b.signIn(e)
	must(t, os.Mkdir(filepath.Join(e.dir, "plugins"), 0o700))
	e.write("plugins/sidereal-plugin-greet", "")
	b.see(".banner", "The plugin greet is rejected.", "It cannot run any job.", "chmod +x")
	must(t, os.Remove(filepath.Join(e.dir, "plugins/sidereal-plugin-greet")))
	b.await(`!document.querySelector(".banner")`)
	b.subtest(e, "a run shows its progress and its plugin's version", testProgress)
}

const countPlugin = "sidereal-plugin-count"

// servePluginIfNamedSo makes a link to the test binary act as a plugin, so that no test has to build one.
func servePluginIfNamedSo() {
	if strings.HasPrefix(filepath.Base(os.Args[0]), countPlugin) {
		sdk.Serve[count]()
	}
}

// count reports progress, and reports again when each of the files "half" and "done" appears.
type count struct{}

func (count) Run(ctx context.Context, run *sdk.Run) error {
	awaitFile := func(name string) {
		for ctx.Err() == nil {
			if _, err := os.Stat(filepath.Join(run.Dir, name)); err == nil {
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	run.Progress(7, 0, "<i>listing")
	awaitFile("half")
	run.Progress(1500, 3000, "Sending the invoices of March")
	awaitFile("done")
	return nil
}

func testProgress(t *testing.T, b *browser, e *engine) {
	self, err := os.Executable()
	must(t, err)
	must(t, os.Symlink(self, filepath.Join(e.dir, "plugins", countPlugin)))
	e.configure("jobs: [{name: invoices, plugin: count}]")
	_, err = e.Reload(t.Context())
	must(t, err)
	run := e.trigger("invoices", nil)
	b.open("run", "run", run)
	b.see("[aria-label=Progress]", "7 done", "<i>listing")
	e.write("half", "")
	b.see("[aria-label=Progress]", "1,500 of 3,000 (50%)", "Sending the invoices")
	b.await(`document.querySelector("[role=progressbar]").ariaValueNow === "50"`)
	b.inspect("progress")
	b.click("Overview")
	b.see("[aria-label=Running]", "1,500 of 3,000 (50%)")
	e.write("done", "")
	e.awaitEnd(run)
	b.open("run", "run", run)
	b.see("[aria-label=Details]", "Plugin version", e.record(run).PluginVersion)
	b.lacks("main", "Progress")
}
