// Package remote has the code that the http, mail and notify plugins share.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// defaultTimeout bounds an exchange whose job sets no limit of its own.
const defaultTimeout = 30 * time.Second

// Options are the data keys that say how to reach a server.
type Options struct {
	Timeout *sdk.Duration `json:"timeout" jsonschema_description:"The limit for the whole exchange. Default: the job's timeout, or 30s if it has none."`
	CA      string        `json:"ca" jsonschema_description:"A PEM file of certificates to trust in place of the system's. Its path starts at the config's folder."`
}

// Exchange calls exchange with a context that ends at the timeout, and with the
// TLS settings to use.
func (o Options) Exchange(ctx context.Context, run *sdk.Run, server string, exchange func(context.Context, *tls.Config) error) error {
	limit := cmp.Or(run.Timeout, defaultTimeout)
	remedy := "give the job a longer timeout"
	if o.Timeout != nil {
		limit = time.Duration(*o.Timeout)
		remedy = "raise timeout under data"
	}
	if limit <= 0 {
		return sdk.Permanent(fmt.Errorf("a timeout of %v leaves no time; write one such as 90s", limit))
	}
	tlsConfig, err := o.tlsConfig(run.Dir)
	if err != nil {
		return err
	}
	timeoutCtx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = exchange(timeoutCtx, tlsConfig)
	_, isClassified := errors.AsType[*sdk.Failure](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case err == nil, isClassified:
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", server, ctx.Err())
	case timeoutCtx.Err() != nil:
		return fmt.Errorf("%s did not finish answering within %v; if it needs longer, %s", server, limit, remedy)
	case untrusted:
		return fmt.Errorf("%w; to trust a private authority, set ca to its PEM file", err)
	}
	return err
}

// tlsConfig checks the CA file at each run, so that a renewed one needs no reload.
func (o Options) tlsConfig(dir string) (*tls.Config, error) {
	if o.CA == "" {
		return new(tls.Config), nil
	}
	path := o.CA
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	roots, err := cachedRoots.load(path)
	if err != nil {
		return nil, err
	}
	return &tls.Config{RootCAs: roots}, nil
}
