package dashboard_test

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
)

const chainJobs = `
  - {name: extract, command: "true"}
  - {name: bill, for_each: {tenant: [acme, globex]}, command: 'test $SIDEREAL_PARTITION = acme -o -e paid'}
  - {name: clean, after: extract, command: "true"}
  - {name: load-the-warehouse-with-a-long-name, after: {all: [clean, bill]}, command: "true"}
  - {name: page, after: {job: extract, status: failed}, command: "true"}`

func testChain(t *testing.T, b *browser, e *engine) {
	const chain = "[aria-label=Chain]"
	expectOutcome := func(job string, texts ...string) {
		t.Helper()
		b.see(chain+` li:has(.name[title^="`+job+`"])`, texts...)
	}
	b.open("job", "job", "clean")
	b.see(chain, "Nothing has run yet", "after all of bill, clean")

	// Both requests must be queued before either runs. Otherwise the join could give up on the parent that has none yet.
	at := time.Now().Add(2 * time.Second).Truncate(time.Second)
	for _, job := range []string{"extract", "bill"} {
		reply, err := e.Trigger(t.Context(), client.TriggerRequest{Job: job, At: at})
		must(t, err)
		for _, run := range append(reply.Runs, reply.Run) {
			e.awaitEnd(run)
		}
	}
	b.refresh()
	expectOutcome("extract", "Succeeded")
	expectOutcome("bill", "Failed", "1 failed, 1 succeeded")
	expectOutcome("load", "Skipped", "bill failed")
	expectOutcome("page", "No record")
	b.see(chain+" [aria-current]", "clean", "Succeeded")
	b.await(`document.querySelectorAll("%[1]s > div > div > svg path").length === 5 && document.querySelectorAll("%[1]s .dashed").length === 1`, chain)
	b.inspect("chain")

	// The outcome links to the partition that failed. Running that again completes the join.
	e.write("paid", "")
	eval[bool](b, `document.querySelector("`+chain+` li.bad .badge").click(), true`)
	b.see("h1", "globex", "Failed")
	b.click("Run again")
	b.click("Run")
	b.see("main", "Rerun of")
	expectOutcome("load", "Succeeded")
	b.inspect("chain-of-a-run")
}
