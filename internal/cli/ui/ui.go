// Package ui serves the dashboard on loopback, and forwards its API requests to a scheduler.
package ui

import (
	"crypto/subtle"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/dashboard"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// Handler gives anyone who has the token the access of apiClient. The browser never
// sees apiClient's own token. explain adds advice to a connection error.
func Handler(apiClient *client.Client, token string, explain func(error) error) (http.Handler, error) {
	upstream, err := url.Parse(apiClient.URL)
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Transport: apiClient.HTTP.Transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(upstream)
			// Cookies on loopback belong to whatever else is served there.
			for _, name := range []string{"Authorization", "Cookie", "Origin"} {
				r.Out.Header.Del(name)
			}
			if apiClient.Token != "" {
				r.Out.Header.Set("Authorization", "Bearer "+apiClient.Token)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, http.StatusBadGateway, explain(err).Error())
		},
		ErrorLog: log.New(io.Discard, "", 0), // It would log every stream that a browser closes.
	}
	mux := http.NewServeMux()
	mux.Handle("/", dashboard.LinkOnlyHandler())
	mux.Handle("/api/", requireToken(token, proxy))
	return requireLoopback(mux), nil
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
			writeError(w, http.StatusUnauthorized, "the token is missing or wrong; open the link that `sidereal ui` printed")
		case new(http.CrossOriginProtection).Check(r) != nil:
			writeError(w, http.StatusForbidden, "a page from another origin cannot make changes")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// requireLoopback checks the Host header, to prevent DNS rebinding. It allows any port,
// because a tunnel may change it.
func requireLoopback(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch (&url.URL{Host: r.Host}).Hostname() {
		case "127.0.0.1", "::1", "localhost":
			next.ServeHTTP(w, r)
		default:
			writeError(w, http.StatusForbidden, "this dashboard answers only to 127.0.0.1 and localhost")
		}
	})
}

func writeError(w http.ResponseWriter, status int, detail string) {
	server.WriteError(w, service.Errorf(status, "%s", detail))
}
