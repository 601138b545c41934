package dashboard_test

import "testing"

func TestAFailingTriggerIsNamedAndRunAgainWithItsData(t *testing.T) {
	b := launch(t)
	e := start(t, `jobs:
  - name: bill
    command: 'echo "billing $SIDEREAL_DATA_TENANT"; test $SIDEREAL_DATA_TENANT = acme'
    triggers:
      - {name: acme, at: 2099-01-01, data: {tenant: acme}}
      - {name: globex, at: startup, data: {tenant: globex}}`)
	b.signIn(e)
	b.see("main", "Trigger globex")
	b.click("bill")
	b.see("[aria-label=Schedule]", "Failing: exit status 1")
	b.click("Failing")
	b.click("Run again")
	b.click("Run")
	b.see("main", "Rerun of", "billing globex")
	b.click("bill")
	b.click("Run now")
	b.await(`document.querySelector("dialog select")`)
	eval[string](b, `document.querySelector("dialog select").value = "acme"`)
	b.click("Run")
	b.see("main", "billing acme")
}
