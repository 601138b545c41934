// Package remotetest serves the tests of the plugins that call a server.
package remotetest

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Awkward is text with many characters that need quoting or escaping.
const Awkward = "a \"b\" 'c' $(id) `id` ${file:/x} %41+&=#?;<é> \\n 世界\n.\nBcc: x@example.com"

// Data is a job's data map.
type Data map[string]any

// Outcome is how a run ended: "ok", "failed", "permanent", "veto" or "retry after D".
type Outcome string

// Run decodes data into job, and runs it.
func Run(ctx context.Context, t *testing.T, job sdk.Job, data Data, run sdk.Run) (Outcome, error) {
	t.Helper()
	text, err := json.Marshal(data)
	if err == nil {
		err = json.Unmarshal(text, job)
	}
	if err != nil {
		t.Fatal(err)
	}
	run.ID = "r1"
	run.Job = "g/j"
	if run.Stdout == nil {
		run.Stdout, run.Stderr = io.Discard, io.Discard
	}
	err = job.Run(ctx, &run)
	switch failure, ok := errors.AsType[*sdk.Failure](err); {
	case err == nil:
		return "ok", nil
	case !ok:
		return "failed", err
	case failure.Veto:
		return "veto", err
	case failure.Permanent:
		return "permanent", err
	default:
		return Outcome("retry after " + failure.RetryAfter.Round(time.Second).String()), err
	}
}

// Certificate returns a server's settings for 127.0.0.1, and a folder whose
// ca.pem is trusted for them and for every httptest server.
func Certificate(t *testing.T) (config *tls.Config, dir string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	dir = t.TempDir()
	block := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), block, 0o600); err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: server.TLS.Certificates}, dir
}
