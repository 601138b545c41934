package dashboard_test

import "testing"

func TestLimitsShowTheirHoldersAndWaiters(t *testing.T) {
	b := launch(t)
	e := start(t, `
limits: {main-db: 1, stripe: {max: 10, rate: 1/h}, mail: 100/m}
jobs:
  - {name: vacuum, command: sleep 600, limits: [main-db]}
  - {name: backup, command: "true", limits: [main-db]}
  - {name: rebuild-the-search-index-of-the-product-catalogue, command: "true", limits: [main-db]}
  - {name: charge, command: "true", limits: [stripe]}
  - {name: thumbnails, command: "true", run_on: {role: web}}`)
	e.trigger("vacuum", nil)
	backup := e.trigger("backup", nil)
	e.trigger("rebuild-the-search-index-of-the-product-catalogue", nil)
	e.finish("charge")
	e.trigger("charge", nil)
	thumbnails := e.trigger("thumbnails", nil)

	b.signIn(e)
	b.click("Pools")
	b.see("[aria-label=main-db]", "Full", "1 of 1", "2 waiting", "Held by", "vacuum", "backup")
	b.see("[aria-label=stripe]", "Waiting", "0 of 10", "1/h", "charge")
	b.see("[aria-label=mail]", "Idle", "100/m")
	b.lacks("[aria-label=default]", "Full", "waiting")
	b.inspect("limits")
	b.open("run", "run", backup)
	b.see(".banner", "waiting for a limit", "vacuum")
	b.open("run", "run", thumbnails)
	b.see(".banner", "no node can run it", "role=web")
}
