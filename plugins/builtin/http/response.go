package http

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const (
	maxResponse = 256 << 10
	// maxRetryAfter keeps a server's mistake from parking a job for good.
	maxRetryAfter = 24 * time.Hour
)

// judge shows the final response, and gives the run's outcome.
func (j *Job) judge(resp *http.Response, run *sdk.Run) error {
	truncated, broken := show(resp.Body, run)
	switch {
	case run.Veto && resp.StatusCode == http.StatusPreconditionFailed:
		return sdk.Veto(answer(resp))
	case !j.Expect.allow(resp.StatusCode):
		return j.refusal(resp, run)
	}
	if truncated {
		// Hanging up could stop the server's work, and would hide a response that breaks off.
		_, broken = io.Copy(io.Discard, resp.Body)
	}
	if broken != nil {
		return fmt.Errorf("%s, then broke off: %w", answer(resp), broken)
	}
	return nil
}

// show prints the start of a body, and reports whether there is more.
func show(body io.Reader, run *sdk.Run) (truncated bool, err error) {
	shown, err := io.Copy(run.Stdout, io.LimitReader(body, maxResponse))
	if err != nil || shown < maxResponse {
		return false, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(body, 1))
	if more > 0 {
		fmt.Fprintf(run.Stderr, "the response is over %d KiB; the rest is not shown\n", maxResponse>>10)
	}
	return more > 0 && err == nil, err
}

// answer leaves out the server's own wording, which may repeat the URL.
func answer(resp *http.Response) string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s", resp.Request.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode)))
}

func (j *Job) refusal(resp *http.Response, run *sdk.Run) error {
	err := errors.New(answer(resp))
	if len(j.Expect) > 0 {
		err = fmt.Errorf("%w, and expect_status is %v", err, j.Expect)
	}
	switch delay := retryAfter(resp.Header); {
	case delay > 0 && !run.LastAttempt:
		return sdk.RetryAfter(delay, err)
	case isFinal(resp.StatusCode):
		return sdk.Permanent(err)
	}
	return err
}

// isFinal reports whether the status finds a fault in the request that waiting will not mend.
func isFinal(status int) bool {
	passing := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests}
	return status/100 == 4 && !slices.Contains(passing, status)
}

// retryAfter is positive if the server has asked for a delay.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// Both by the server's clock, if it tells the time.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(until.Sub(now), maxRetryAfter)
}
