package dashboard_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/sidereal-scheduler/sidereal/client"
)

var (
	pictures = flag.String("pictures", "", "a `folder` to get a picture of every page, wide and narrow, light and dark")
	readme   = flag.Bool("readme", false, "make docs/dashboard.png again")
)

// showcase starts an engine with something of everything, and returns a run that failed.
func showcase(t *testing.T) (e *engine, config, failed string) {
	content, err := os.ReadFile("testdata/showcase.yaml")
	must(t, err)
	e = start(t, string(content))
	for _, job := range []string{"billing/charge-renewals", "search/reindex", "shop/expire-carts", "shop/sync-rates"} {
		past, err := e.Backfill(t.Context(), client.BackfillRequest{Job: job, From: time.Now().Add(-6 * time.Hour), Until: time.Now().Add(-time.Minute)})
		must(t, err)
		e.awaitEnd(past.Last)
	}
	e.awaitEnd(e.trigger("billing/charge-renewals", nil))
	e.write("outage", "")
	failed = e.trigger("billing/charge-renewals", map[string]string{"customer": "4711"})
	e.awaitEnd(failed)
	for _, job := range []string{"reports/revenue", "reports/stock", "reports/churn"} {
		e.trigger(job, nil)
	}
	_, err = e.Pause(t.Context(), client.Selection{Job: "search/reindex", For: "2h", Reason: "Replacing the search cluster"})
	must(t, err)
	return e, string(content), failed
}

func TestEveryPageFitsEveryScreen(t *testing.T) {
	b := launch(t)
	e, config, failed := showcase(t)
	b.signIn(e)
	b.see("main", "1 overdue", "2 of 2", "waiting", "web-1", "Paused in the config")
	if *readme {
		_, err := chromedp.Call(b.ctx, emulation.SetScrollbarsHidden, emulation.SetScrollbarsHiddenParams{Hidden: true})
		must(t, err)
		b.emulate(1200, "light")
		if size := b.photograph(filepath.Join(repository, "docs", "dashboard.png")); size > 200_000 {
			t.Errorf("the picture has %d bytes, which is much for a README", size)
		}
	}
	b.inspect("overview")
	b.click("Jobs")
	b.see("main", "1–10 of 10")
	b.inspect("jobs")
	b.click("History")
	b.see("tbody", "Queued", "Failed")
	b.inspect("history")
	b.click("Audit")
	b.see("tbody", "Backfill", "Replacing the search cluster", " runs", "10 jobs")
	b.inspect("audit")
	b.click("Timeline")
	b.await(`["good", "bad", "busy", "coming"].every(kind => document.querySelector(".track ." + kind))`)
	b.inspect("timeline")
	b.click("Pools")
	b.see("[aria-label=reports]", "Full", "reports/", "waiting")
	b.inspect("pools")
	b.open("run", "run", failed)
	b.see(".output", "503")
	b.inspect("run")
	b.click("billing/charge-renewals")
	b.see("[aria-label=History]", "Failed", "Succeeded", "backfill")
	b.inspect("job")
	b.click("Run now")
	b.inspect("dialog")
	b.click("Close")
	b.await(`!document.querySelector("dialog")`)
	b.click("Backfill")
	b.click("Preview")
	b.see("dialog", "will be queued")
	b.inspect("backfill")
	b.click("Close")

	e.configure(config + "  - {name: export, pool: reprots, command: 'true', cron: '61 * * * *'}")
	_, err := e.Standby(t.Context(), client.StandbyRequest{For: "1h", Reason: "Upgrading the database"})
	must(t, err)
	b.click("Overview")
	b.see(".banner", "rejected", "standby")
	b.inspect("banners")
	b.click("Sign out")
	b.see("main", "Token")
	b.inspect("signin")
}

// inspect checks that nothing sticks out of the screen, or is cut off by its card.
func (b *browser) inspect(page string) {
	b.t.Helper()
	for _, width := range []int64{360, 1280} {
		for _, scheme := range []string{"dark", "light"} {
			b.emulate(width, scheme)
			const cut = `[...document.querySelectorAll("html, .card, dialog, td, .tabs")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText).join()`
			if text := eval[string](b, cut); text != "" {
				b.t.Errorf("%s at %d pixels is too narrow for %.200q", page, width, text)
			}
			if *pictures != "" {
				b.photograph(filepath.Join(*pictures, fmt.Sprintf("%s-%d-%s.png", page, width, scheme)))
			}
		}
	}
}

func (b *browser) emulate(width int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 800))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	must(b.t, err)
}

func (b *browser) photograph(path string) (size int) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	must(b.t, err)
	must(b.t, os.WriteFile(path, picture, 0o644))
	return len(picture)
}
