package remote

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"os"
	"sync"
	"time"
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
	// info is nil if the file was so new that another write might not change its modification time.
	info os.FileInfo
}

// modTimeResolution is the coarsest resolution of modification times among common file systems.
const modTimeResolution = 2 * time.Second

// load returns the certificates of a CA file, which it reads again if the file has changed. It returns the same pool
// for as long as the content is the same, so that callers can reuse the connections that the pool has verified.
func (c *rootsCache) load(path string) (*x509.CertPool, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read ca: %w", err)
	}
	if cached := c.get(path); cached.info != nil && isUnchanged(cached.info, info) {
		return cached.pool, nil
	}
	if time.Since(info.ModTime()) < modTimeResolution {
		info = nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read ca: %w", err)
	}
	return c.put(path, pem, info)
}

func isUnchanged(old, current os.FileInfo) bool {
	return os.SameFile(old, current) && old.Size() == current.Size() && old.ModTime().Equal(current.ModTime())
}

func (c *rootsCache) get(path string) parsedRoots {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byPath[path]
}

// put parses a file's content, unless the cache already has that content.
func (c *rootsCache) put(path string, pem []byte, info os.FileInfo) (*x509.CertPool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, found := c.byPath[path]
	pool := cached.pool
	if !found || !bytes.Equal(cached.pem, pem) {
		pool = x509.NewCertPool()
		if !pool.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate; ca takes a PEM file, with a BEGIN CERTIFICATE line", path)
		}
	}
	if c.byPath == nil || !found && len(c.byPath) >= maxCachedRoots {
		c.byPath = map[string]parsedRoots{}
	}
	c.byPath[path] = parsedRoots{pem, pool, info}
	return pool, nil
}
