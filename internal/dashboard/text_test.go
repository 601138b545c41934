package dashboard_test

import (
	"fmt"
	"testing"
)

func TestMarkupAndEscapesShowAsText(t *testing.T) {
	const (
		markup  = `<img src=x onerror=alert(1)><i>&amp;#?%`
		escapes = "\x1b[31mred\x1b]0;title\a\u202e"
		spelt   = `\x1b[31mred\x1b]0;title\x07\u202e`
	)
	b := launch(t)
	config := fmt.Sprintf(`jobs:
  - name: %[1]q
    description: %[2]q
    every: 1h
    inputs: [note]
    env: {TEXT: %[2]q}
    command: |
      echo '{"id": 9007199254740993, "html": "%[1]s"}' > "$SIDEREAL_STATE_FILE"
      echo "$TEXT"
      [ -z "$SIDEREAL_INPUT_NOTE" ] || { echo "$TEXT" >&2; exit 1; }`, markup, markup+escapes)
	e := start(t, config)
	e.awaitEnd(e.trigger(markup, nil))
	run := e.trigger(markup, map[string]string{"note": markup + escapes})
	e.awaitEnd(run)
	b.signIn(e)

	asText := func(selector string, texts ...string) {
		t.Helper()
		b.see(selector, texts...)
		if eval[bool](b, `!!document.querySelector("main img, i, dialog img") || /[\x07\x1b\u202e]/.test(document.body.textContent)`) {
			t.Errorf("markup or an escape got into the page: %s", eval[string](b, "document.body.outerHTML"))
		}
	}
	asText("[aria-label=Failing]", markup)
	b.click("Timeline")
	asText(".lane", markup)
	b.click("Jobs")
	asText("tbody", markup+spelt)
	b.click(markup)
	asText("h1", markup)
	asText("[aria-label=Why]", markup)
	asText("[aria-label=Data]", markup+spelt)
	asText("[aria-label=State]", markup, "9007199254740993")
	b.click("Pause")
	asText("h1", "Paused")
	b.click("Run now")
	asText("dialog", markup)
	b.click("Close")
	b.open("run", "run", run)
	asText(".output", markup+`red\u202e`)
	asText("[aria-label=Inputs]", markup+spelt)
	e.configure(config + fmt.Sprintf("\n    %q: 1", markup))
	asText(".banner", markup)
}
