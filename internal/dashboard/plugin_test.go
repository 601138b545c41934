package dashboard_test

import (
	"os"
	"path/filepath"
	"testing"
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
}
