package http

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const (
	maxResponse = 256 << 10
	// maxRetryAfter keeps a server's mistake from delaying a job indefinitely.
	maxRetryAfter = 24 * time.Hour
)

// handleResponse prints the final response, and returns the run's outcome.
func (j *Job) handleResponse(resp *http.Response, run *sdk.Run) error {
	truncated, readErr := printBody(resp.Body, run)
	switch {
	case run.Veto && resp.StatusCode == http.StatusPreconditionFailed:
		return sdk.Veto(describeStatus(resp))
	case !j.Expect.allow(resp.StatusCode):
		return j.statusError(resp, run)
	}
	if truncated {
		// Closing the connection could stop the server's work, and would hide an incomplete response.
		_, readErr = io.Copy(io.Discard, resp.Body)
	}
	if readErr != nil {
		return fmt.Errorf("%s, but the body was incomplete: %w", describeStatus(resp), readErr)
	}
	return nil
}

type copyBuffer [16 << 10]byte

// copyBuffers saves each run an allocation that is much larger than most responses.
var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// printBody prints the start of a body, and reports whether there is more.
func printBody(body io.Reader, run *sdk.Run) (truncated bool, err error) {
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	shown, err := io.CopyBuffer(run.Stdout, io.LimitReader(body, maxResponse), buffer[:])
	if err != nil || shown < maxResponse {
		return false, err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(body, 1))
	if more > 0 {
		fmt.Fprintf(run.Stderr, "the response is over %d KiB; the rest is not shown\n", maxResponse>>10)
	}
	return more > 0 && err == nil, err
}

// describeStatus does not use the server's own reason phrase, which may repeat the URL.
func describeStatus(resp *http.Response) string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s", resp.Request.URL.Host, resp.StatusCode, http.StatusText(resp.StatusCode)))
}

func (j *Job) statusError(resp *http.Response, run *sdk.Run) error {
	err := errors.New(describeStatus(resp))
	if len(j.Expect) > 0 {
		err = fmt.Errorf("%w, and expect_status is %v", err, j.Expect)
	}
	delay := retryAfter(resp.Header)
	switch {
	case delay > 0 && !run.LastAttempt:
		return sdk.RetryAfter(delay, err)
	case isPermanent(resp.StatusCode):
		return sdk.Permanent(err)
	}
	return err
}

// isPermanent reports whether the status is a client error that a retry will not fix.
func isPermanent(status int) bool {
	transient := []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests}
	return status/100 == 4 && !slices.Contains(transient, status)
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
	// Measure the delay by the server's clock, if the response has a Date.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(until.Sub(now), maxRetryAfter)
}
