package dashboard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const outputJobs = `
  - name: terminal
    command: |
      seq -f 'downloading part %g of 9000' 9000 | tr '\n' '\r'
      printf '\033[2K\033[1;31mdisk full\033[0m after 9000 parts\n'
      printf '\033[32mgreen\nstill green\033[39m \033[8;30;40mnot hidden\033[m \033]8;;https://example.com\007no link\033]8;;\007\n'
      printf '\033[38;5;196mpalette\033[38;2;0;0;255m rgb\033[0m\n'
      printf '%05000d end of a long line\n' 0
  - name: cleanup
    command: |
      echo "relation orders does not exist" >&2
      seq 5000
      exit 1
  - {name: late-error, command: "seq 30000; echo out of memory >&2; exit 1"}
  - {name: flood, command: seq 150000}
  - {name: chatty, command: "seq 3000; until [ -e go ]; do sleep 0.05; done; echo end"}
`

const pane = `document.querySelector(".output")`

// seeLine waits until a line is in the visible part of the output pane.
func (b *browser) seeLine(selector, text string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll(%q)].some(e => e.textContent === %q &&
		e.offsetTop >= %[3]s.scrollTop && e.offsetTop < %[3]s.scrollTop + %[3]s.clientHeight)`, selector, text, pane)
}

func testTerminalOutput(_ *testing.T, b *browser, e *engine) {
	b.open("run", "run", e.finish("terminal"))
	b.see(".line:first-child", "disk full after 9000 parts")
	b.see(".ansi-red.ansi-bold", "disk full")
	b.see(".ansi-green", "still green")
	b.see(".ansi-red", "palette")
	b.see(".ansi-blue", "rgb")
	b.see(".line", "not hidden no link", "0 end of a long line")
	b.lacks(".output", `\x`, "downloading", "example.com")
}

func testOutputCause(_ *testing.T, b *browser, e *engine) {
	b.open("run", "run", e.finish("cleanup"))
	b.seeLine(`.cause[data-number="1"]`, "relation orders does not exist")
	b.click("End")
	b.seeLine(".line", "5000")
	b.click("Cause")
	b.seeLine(".cause", "relation orders does not exist")

	b.open("run", "run", e.finish("late-error"))
	b.seeLine(`.cause[data-number="30001"]`, "out of memory")
}

func testLongOutput(t *testing.T, b *browser, e *engine) {
	run := e.finish("flood")
	output, err := e.Output(t.Context(), run, 0)
	must(t, err)
	b.open("run", "run", run)
	b.seeLine(`[data-number="150000"]`, "150000")
	b.click("149,000 earlier lines")
	b.seeLine(".line", "149001")

	// The line before the gap is the last one of the kept beginning.
	var want strings.Builder
	var beforeGap, afterGap int
	for i, line := range output.Lines {
		fmt.Fprintln(&want, line.Line)
		if line.Omitted > 0 {
			beforeGap = i
			afterGap, err = strconv.Atoi(output.Lines[i+1].Line)
			must(t, err)
		}
	}
	b.fill("[type=search]", strconv.Itoa(afterGap))
	b.seeLine(fmt.Sprintf(`.match[data-number="%d"]`, afterGap), strconv.Itoa(afterGap))
	b.await(`document.querySelector(".gap").innerText.replace(",", "") === "%d lines not kept"`, afterGap-beforeGap-1)

	b.fill("[type=search]", "4321")
	b.seeLine(".match", "4321")
	b.see("[role=status]", "1 of ")
	b.do(chromedp.Focus("[type=search]"), chromedp.KeyEvent(kb.Enter))
	b.seeLine(".match", "14321")
	b.see(".match mark", "4321")
	b.fill("[type=search]", ".*(")
	b.see("[role=status]", "No match")

	dir := t.TempDir()
	_, err = chromedp.Call(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	must(t, err)
	b.click("Download")
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		got, err := os.ReadFile(filepath.Join(dir, "flood-"+run+".log"))
		if string(got) == want.String() {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("the download has %d bytes, want %d: %v", len(got), want.Len(), err)
		}
	}
}

func testFollowedOutput(t *testing.T, b *browser, e *engine) {
	b.open("run", "run", e.trigger("chatty", nil))
	b.seeLine(".line", "3000")
	eval[int](b, pane+".scrollTop = 100")
	e.write("go", "")
	b.see(".output", "end")
	if top := eval[int](b, pane+".scrollTop"); top != 100 {
		t.Errorf("the output moved from 100 to %d", top)
	}
	b.see(".more", "2,000 earlier lines")
}
