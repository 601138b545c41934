// Package dashboard serves the dashboard's static files. They hold no data and
// need no token: the browser asks the HTTP API for everything that it shows.
package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed static
var static embed.FS

// policy allows this origin's own files and API. With Trusted Types required and
// no policy allowed, the browser refuses to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the dashboard at "/". It expects the API at api/v1 beside it.
func Handler() http.Handler { return handler{} }

// LinkOnlyHandler is like Handler, for a server that accepts only the token in a link that it
// has printed. Its sign-in page asks for that link, and not for a token from the config.
func LinkOnlyHandler() http.Handler { return handler{linkOnly: true} }

type handler struct{ linkOnly bool }

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")

	name := r.URL.Path
	if name == "/" {
		name = "/index.html"
	}
	content, err := static.ReadFile("static/" + strings.TrimPrefix(name, "/"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the dashboard's files can only be read", http.StatusMethodNotAllowed)
		return
	}
	if h.linkOnly && name == "/index.html" {
		content = bytes.Replace(content, []byte(`data-sign-in="token"`), []byte(`data-sign-in="link"`), 1)
	}
	// The browser revalidates its copy each time, so an upgrade shows at the next load.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, path.Base(name), time.Time{}, bytes.NewReader(content))
}
