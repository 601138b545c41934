// Package http is the built-in plugin that makes an HTTP request.
//
// A webhook's URL is a secret, so errors show only a URL's host.
package http

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remote"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const maxRedirects = 10

// Job is the plugin's data.
type Job struct {
	URL     string            `json:"url" jsonschema:"required,minLength=1" jsonschema_description:"An http or https URL. An input in its path is escaped as one segment."`
	Method  string            `json:"method" jsonschema:"pattern=^[A-Za-z-]+$,example=GET,example=PUT" jsonschema_description:"Default: GET, or POST with a body or json."`
	Query   map[string]string `json:"query" jsonschema_description:"Parameters to encode and add to the URL."`
	Headers map[string]string `json:"headers" jsonschema_description:"Headers to send."`
	Body    *string           `json:"body" jsonschema_description:"Text to send as it is."`
	JSON    json.RawMessage   `json:"json" jsonschema_description:"A value to send as JSON."`
	Expect  Statuses          `json:"expect_status" jsonschema_description:"The status, or list of them, that means success. Default: 200 to 299."`
	Sign    SigningKeys       `json:"sign" jsonschema_description:"The key, or list of them, that signs the request as Standard Webhooks specifies."`
	remote.Options
}

// JSONSchemaExtend makes the schema reject data that has both body and json.
func (Job) JSONSchemaExtend(schema *jsonschema.Schema) {
	schema.Extras = map[string]any{"dependentSchemas": json.RawMessage(`{"json": {"properties": {"body": false}}}`)}
}

// Statuses is one HTTP status, or a list of them.
type Statuses []int

// Schema implements sdk.Schema.
func (Statuses) Schema() string {
	return `{"type": ["integer", "array"], "minimum": 200, "maximum": 599,
		"minItems": 1, "items": {"type": "integer", "minimum": 200, "maximum": 599}}`
}

// UnmarshalJSON reads either form.
func (s *Statuses) UnmarshalJSON(data []byte) error { return remote.UnmarshalList(data, (*[]int)(s)) }

func (s Statuses) allow(status int) bool {
	return slices.Contains(s, status) || len(s) == 0 && status/100 == 2
}

// Run makes the request.
func (j *Job) Run(ctx context.Context, run *sdk.Run) error {
	req, err := j.request(run)
	if err != nil {
		return sdk.Permanent(err)
	}
	return j.Exchange(ctx, run, req.url.Host, func(ctx context.Context, tlsConfig *tls.Config) error {
		return j.sendWithRedirects(ctx, tlsConfig.RootCAs, req, run)
	})
}

// sendWithRedirects sends the request and follows redirects. It does not use http.Client,
// which forwards headers to other hosts and quotes URLs in its errors.
func (j *Job) sendWithRedirects(ctx context.Context, roots *x509.CertPool, req *request, run *sdk.Run) error {
	for range maxRedirects + 1 {
		resp, err := connections.send(ctx, req, roots)
		if err != nil {
			return fmt.Errorf("no answer from %s: %w", req.url.Host, err)
		}
		if !isRedirect(resp) || j.Expect.allow(resp.StatusCode) {
			err := j.handleResponse(resp, run)
			resp.Body.Close()
			return err
		}
		resp.Body.Close()
		if err := req.redirect(resp); err != nil {
			return sdk.Permanent(fmt.Errorf("%s, %w", describeStatus(resp), err))
		}
	}
	return sdk.Permanent(fmt.Errorf("%s is still redirecting after %d redirects", req.url.Host, maxRedirects))
}
