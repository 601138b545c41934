package remote

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"os"
	"sync"
)

// maxCachedRoots keeps the cache from growing with every path that was ever used.
const maxCachedRoots = 256

// cachedRoots is shared by all runs of this process.
var cachedRoots rootsCache

// rootsCache holds parsed CA files, by path.
type rootsCache struct {
	mu     sync.Mutex
	byPath map[string]parsedRoots
}

type parsedRoots struct {
	pem  []byte
	pool *x509.CertPool
}

// load reads a CA file. It returns the same pool for as long as the content is the same, so that callers can reuse the
// connections that the pool has verified.
func (c *rootsCache) load(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read ca: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if cached, found := c.byPath[path]; found && bytes.Equal(cached.pem, pem) {
		return cached.pool, nil
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate; ca takes a PEM file, with a BEGIN CERTIFICATE line", path)
	}
	if c.byPath == nil || len(c.byPath) >= maxCachedRoots {
		c.byPath = map[string]parsedRoots{}
	}
	c.byPath[path] = parsedRoots{pem, pool}
	return pool, nil
}
