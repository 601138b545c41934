package dashboard_test

import (
	"encoding/json"
	"testing"
)

const inputJobs = `
  - name: typed
    command: "true"
    inputs:
      customer: {type: integer, required: true, description: The id in the shop}
      zip: {type: string}
      plan: {enum: [free, paid]}
      dry_run: {type: boolean, default: true}
      filter: {type: object}`

func testTypedInputs(t *testing.T, b *browser, e *engine) {
	b.open("job", "job", "typed")
	b.see("[aria-label=Details]", "customer integer, required", "dry_run boolean, default true")
	b.click("Run now")
	b.see("dialog", "The id in the shop")
	b.fill(`[name="input customer"]`, "many")
	b.expect("status of 422")
	b.click("Run")
	b.see("dialog [role=alert]", "customer", "many")

	// A JavaScript number cannot hold this id.
	for name, text := range map[string]string{"customer": "9007199254740993", "zip": "1234", "plan": "paid", "dry_run": "false", "filter": `{"tags": ["<i>new"]}`} {
		b.fill(`[name="input `+name+`"]`, text)
	}
	b.inspect("typed-inputs")
	b.click("Run")
	b.see("[aria-label=Inputs]", "9007199254740993", "false", "tags:", "<i>new")
	b.inspect("run-inputs")
	got, err := json.Marshal(e.history("typed")[0].Inputs)
	must(t, err)
	if want := `{"customer":9007199254740993,"dry_run":false,"filter":{"tags":["\u003ci\u003enew"]},"plan":"paid","zip":"1234"}`; string(got) != want {
		t.Errorf("the run has the inputs %s, want %s", got, want)
	}
}
