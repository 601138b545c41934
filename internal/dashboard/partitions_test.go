package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

// partitionJobs has 14 tenants, of which the last one fails.
const partitionJobs = `
  - name: invoices
    at: 2099-01-01
    for_each: {tenant: [t01, t02, t03, t04, t05, t06, t07, t08, t09, t10, t11, t12, "<i>a&b/c", zenith]}
    command: |
      echo "{\"billed\": \"$SIDEREAL_PARTITION\"}" > "$SIDEREAL_STATE_FILE"
      [ "$SIDEREAL_PARTITION" != zenith ] || { echo the card has expired >&2; exit 1; }
  - {name: remind, command: "true", partition_by: customer, inputs: {customer: {type: integer}, note: {type: string}}}`

const (
	partitionsCard = "[aria-label=Partitions]"
	scheduleCard   = "[aria-label=Schedule]"
)

func testPartitionList(_ *testing.T, b *browser, e *engine) {
	b.open("job", "job", "invoices")
	b.click("Run now")
	b.see("dialog", "This queues 14 runs")
	b.lacks("dialog", "tenant")
	b.click("Run")
	b.see("[aria-label=Records]", "zenith")
	for _, record := range e.history("invoices") {
		e.awaitEnd(record.Run)
	}
	b.click("Overview")
	b.see("[aria-label=Failing]", "1 of 14 partitions failing: zenith")
	b.click("invoices")
	b.see(partitionsCard+" tbody tr:first-child", "zenith", "Failing", "the card has expired")
	b.see(partitionsCard, "14 in total · 1 failing", "<i>a&b/c")
	b.see("[aria-label=History]", "t12")
	b.lacks(partitionsCard, "t12")
	b.inspect("partitions")
	b.click("Next")
	b.see(partitionsCard, "t12")
	b.lacks(partitionsCard, "zenith")
	b.fill("[name=prefix]", "t1")
	b.await(`document.querySelectorAll("%s tbody tr").length === 3`, partitionsCard)
	b.fill("[name=prefix]", "x")
	b.see(partitionsCard, "No partition matches.")
}

func testOnePartition(t *testing.T, b *browser, e *engine) {
	const name = "<i>a&b/c"
	partition := func(name string) client.JobDetail {
		detail, err := e.Partition(t.Context(), "invoices", name)
		must(t, err)
		return detail
	}
	b.open("job", "job", "invoices")
	b.click(name)
	b.see("h1", name)
	b.click("Run now")
	b.see("dialog", "Run invoices["+name+"] now?")
	b.lacks("dialog", "tenant")
	b.click("Run")
	b.see("h1", name, "Succeeded")
	b.click(name)
	b.see("[aria-label=State]", "billed: "+name)
	b.see("[aria-label=Why]", name)
	b.see(scheduleCard, "2099")
	b.lacks("[aria-label=History]", "zenith", "t01")
	b.inspect("partition")

	b.click("Pause")
	b.see("h1", "Paused")
	if !partition(name).Paused || partition("t01").Paused || e.job("invoices").Paused {
		t.Error("want only one partition paused")
	}
	b.click("Resume")
	b.see("h1", "Healthy")

	_, err := e.Pause(t.Context(), client.Selection{Job: "invoices"})
	must(t, err)
	b.refresh()
	b.see("button[aria-disabled]", "Resume")
	b.click("Resume")
	b.see("dialog", "The whole job is paused.")
	b.click("Close")
	b.await(`!document.querySelector("dialog")`)
	b.click("invoices")
	b.see(partitionsCard, "Paused")
}

func testManyTriggers(t *testing.T, b *browser, e *engine) {
	var batch client.TriggerBatch
	for i := range 130 { // The scheduler keeps only the first 100 in memory.
		inputs := client.Inputs{}
		must(t, inputs.UnmarshalJSON(fmt.Appendf(nil, `{"customer": %d}`, i)))
		spec := client.TriggerSpec{Name: fmt.Sprintf("customer-%03d", i), At: "2099-01-01", Inputs: inputs}
		batch.Put = append(batch.Put, client.NewTrigger{Job: "remind", TriggerSpec: spec})
	}
	_, err := e.EditTriggers(t.Context(), batch)
	must(t, err)
	b.open("job", "job", "remind")
	b.see(scheduleCard, "130 triggers", "customer-009", "partition 9", "customer: 9")
	b.lacks(scheduleCard, "customer-010")
	b.inspect("triggers")
	b.click("Next")
	b.see(scheduleCard, "customer-010")
	expectRows := func(count int) { b.await(`document.querySelectorAll("%s li").length === %d`, scheduleCard, count) }
	b.fill("[name=match]", "*25")
	expectRows(2)
	b.fill("[name=match]", "[")
	b.see(scheduleCard, "No trigger matches.")
	b.fill("[name=match]", "customer-129")
	expectRows(1)
	eval[bool](b, fmt.Sprintf(`document.querySelector("%s li button").click(), true`, scheduleCard))
	b.see(scheduleCard, "Paused")
	page, err := e.Triggers(t.Context(), client.TriggersQuery{Job: "remind", Match: "customer-12[89]"})
	must(t, err)
	if page.Triggers[0].Paused || !page.Triggers[1].Paused {
		t.Errorf("want only customer-129 paused: %+v", page.Triggers)
	}

	first, err := e.Trigger(t.Context(), client.TriggerRequest{Job: "remind", Inputs: batch.Put[129].Inputs})
	must(t, err)
	e.awaitEnd(first.Run)
	b.refresh()
	b.click("129")
	b.see("h1", "129")
	b.see(scheduleCard, "customer-129")
	expectRows(1)
	b.click("Run now")
	b.see("dialog", "note")
	b.lacks("dialog", "integer")
	b.click("Run")
	b.see("[aria-label=Inputs]", "customer", "129")
	if got := e.history("remind")[0]; got.Partition != "129" || !strings.Contains(got.Inputs["customer"], "129") {
		t.Errorf("the run is %+v", got)
	}
}
