package dashboard_test

import "testing"

func TestARunShowsItsResultsAndThoseThatItGot(t *testing.T) {
	b := launch(t)
	e := start(t, `jobs:
  - {name: extract, command: 'printf "file=<i>a.csv\nnote=\n" >> "$SIDEREAL_RESULT_FILE"'}
  - {name: load, after: extract, command: 'printf "rows=none\nskip=true\n" >> "$SIDEREAL_RESULT_FILE"'}`)
	e.awaitEnd(e.trigger("extract", nil))
	run := e.history("load")[0].Run
	e.awaitEnd(run)
	b.signIn(e)
	b.open("run", "run", run)
	b.see("main", "Skipped", "It had nothing to do")
	b.see(`[aria-label="Results of extract"]`, "<i>a.csv", "note", "empty")
	b.see("[aria-label=Results]", "rows", "none")
}
