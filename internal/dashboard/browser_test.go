package dashboard_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// browser is a tab of headless Chromium. Its test fails on an error in the
// console, and on a request for anything but the dashboard's address.
type browser struct {
	t   *testing.T
	ctx context.Context
	// home is that address, with a slash at its end. homes has every address that was visited.
	home  string
	homes []string

	mu       sync.Mutex
	requests []string
	errors   []string
	expected []*regexp.Regexp
}

func launch(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("chromium is not on the PATH")
	}
	must(t, err)
	t.Parallel()
	// chromedp turns the sandbox off for root, and for nobody else.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 800),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	b := &browser{t: t}
	ctx, cancel := context.WithTimeout(context.Background(), 5*patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	b.ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(b.record))
	t.Cleanup(cancel)
	b.do()
	return b
}

// visit opens the dashboard at an address. When the test or subtest ends, the browser leaves the page.
//
// An open page keeps sending requests, and the browser logs an error for each one that fails. So the server must
// outlive the page. It does if t.Cleanup stops it, because cleanups run in reverse order and the server was started
// first. It does not if t.Context stops it, because that context ends before any cleanup.
func (b *browser) visit(address, fragment string) {
	t := b.t
	t.Helper()
	b.home = address + "/"
	b.homes = append(b.homes, b.home)
	t.Cleanup(func() {
		if err := chromedp.Do(b.ctx, chromedp.Navigate("about:blank")); err != nil {
			t.Errorf("cannot leave the page: %v", err)
		}
		b.audit(t)
	})
	b.do(chromedp.Navigate(b.home + fragment))
}

func (b *browser) signIn(e *engine) {
	b.t.Helper()
	b.visit(e.URL, "#token="+url.PathEscape(fullToken))
	b.see("main", "Nodes")
}

func (b *browser) record(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var problem string
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		problem = (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error()
	case *runtime.EventConsoleAPICalled:
		problem = fmt.Sprint("console.", e.Type)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			problem = e.Entry.Text + " " + e.Entry.URL
		}
	}
	if problem != "" && !slices.ContainsFunc(b.expected, func(e *regexp.Regexp) bool { return e.MatchString(problem) }) {
		b.errors = append(b.errors, problem)
	}
}

// expect allows the errors that match. The browser itself logs each request that fails. Earlier patterns
// stay allowed, because the reply to an earlier page's request can arrive at any time.
func (b *browser) expect(pattern string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, regexp.MustCompile(pattern))
}

func (b *browser) audit(t *testing.T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, problem := range b.errors {
		t.Errorf("in the console: %s", problem)
	}
	b.errors = nil
	for _, request := range b.requests {
		// The icon of a date field is the browser's own.
		atHome := slices.ContainsFunc(b.homes, func(home string) bool { return strings.HasPrefix(request, home) })
		if !atHome && !strings.HasPrefix(request, "data:image/") {
			t.Errorf("a request left %s: %s", b.home, request)
		}
	}
	if len(b.requests) == 0 {
		t.Error("no request was seen")
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func eval[T any](b *browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	must(b.t, err)
	return value
}

// await waits until a script is true.
func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	script := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); !eval[bool](b, "Boolean("+script+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nthe page says:\n%.3000s", script, eval[string](b, "document.body.innerText"))
		}
	}
}

// see waits until an element shows each of the texts.
func (b *browser) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await("[...document.querySelectorAll(%q)].some(e => e.innerText.includes(%q))", selector, text)
	}
}

// click clicks, with the mouse, the first visible link or button with that text, or the dialog's if one is open.
func (b *browser) click(text string) {
	b.t.Helper()
	find := fmt.Sprintf(`[...(document.querySelector("dialog") ?? document).querySelectorAll("a[href], button")].find(e => e.innerText === %q && e.checkVisibility())`, text)
	b.await("%s", find)
	b.do(chromedp.Click(chromedp.JSPath(find)))
}

// open goes to a page without loading the document again.
func (b *browser) open(page string, params ...string) {
	b.t.Helper()
	query := url.Values{}
	for i := 0; i < len(params); i += 2 {
		query.Set(params[i], params[i+1])
	}
	eval[string](b, fmt.Sprintf("location.hash = %q", "#/"+page+"?"+query.Encode()))
}

// fill sets a field's value, and sends the events that typing does.
func (b *browser) fill(selector, value string) {
	b.t.Helper()
	b.await("document.querySelector(%q)", selector)
	const script = `{ const field = document.querySelector(%q); field.value = %q;
		["input", "change"].every(name => field.dispatchEvent(new Event(name, {bubbles: true}))) }`
	eval[bool](b, fmt.Sprintf(script, selector, value))
}

// lacks checks that no element shows any of the texts. Call it once the page has loaded.
func (b *browser) lacks(selector string, texts ...string) {
	b.t.Helper()
	// It waits, because the previous page or the previous data may still be shown.
	for _, text := range texts {
		b.await("![...document.querySelectorAll(%q)].some(e => e.innerText.includes(%q))", selector, text)
	}
}

// refresh makes the page fetch its data now, instead of at its next interval.
func (b *browser) refresh() {
	b.t.Helper()
	eval[bool](b, `document.dispatchEvent(new Event("visibilitychange"))`)
}

// subtest runs a test with a browser and an engine that other subtests use too, because starting them is slow.
func (b *browser) subtest(e *engine, name string, test func(t *testing.T, b *browser, e *engine)) {
	parent := b.t
	home := b.home
	parent.Run(name, func(t *testing.T) {
		b.t, e.t = t, t
		defer func() { b.t, e.t = parent, parent }()
		b.open("pools")
		b.see("h1", "Pools")
		test(t, b, e)
	})
	if b.home != home {
		// The subtest visited another address, and has left it. The tab still has the token for this one.
		b.home = home
		b.do(chromedp.Navigate(home))
	}
}
