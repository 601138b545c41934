// Package ui serves the dashboard on loopback, and passes its requests on to an engine.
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

// Handler gives whoever has the token the rights of the client, whose own token
// the browser never sees. explain words a failure to reach the engine.
func Handler(apiClient *client.Client, token string, explain func(error) error) (http.Handler, error) {
	engine, err := url.Parse(apiClient.URL)
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Transport: apiClient.HTTP.Transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(engine)
			// Cookies on loopback belong to whatever else is served there.
			for _, name := range []string{"Authorization", "Cookie", "Origin"} {
				r.Out.Header.Del(name)
			}
			if apiClient.Token != "" {
				r.Out.Header.Set("Authorization", "Bearer "+apiClient.Token)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			refuse(w, http.StatusBadGateway, explain(err).Error())
		},
		ErrorLog: log.New(io.Discard, "", 0), // It would tell of each stream that a browser leaves.
	}
	mux := http.NewServeMux()
	mux.Handle("/", dashboard.Handler())
	mux.Handle("/api/", signedIn(token, proxy))
	return onLoopback(mux), nil
}

func signedIn(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
			refuse(w, http.StatusUnauthorized, "the token is missing or wrong; open the link that `sidereal ui` printed")
		case new(http.CrossOriginProtection).Check(r) != nil:
			refuse(w, http.StatusForbidden, "a page from another origin cannot make changes")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// onLoopback refuses a site that has pointed its own name at this machine. Any
// port will do, since a tunnel may change it.
func onLoopback(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch (&url.URL{Host: r.Host}).Hostname() {
		case "127.0.0.1", "::1", "localhost":
			next.ServeHTTP(w, r)
		default:
			refuse(w, http.StatusForbidden, "this dashboard answers only to 127.0.0.1 and localhost")
		}
	})
}

func refuse(w http.ResponseWriter, status int, detail string) {
	server.WriteError(w, service.Errorf(status, "%s", detail))
}
