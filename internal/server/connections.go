package server

import (
	"net"
	"net/http"
	"sync"
)

// maxConnections bounds the open connections of one listener. Further clients wait to be accepted.
const maxConnections = 512

// closeIdleWhenFull turns keep-alives off while the listener is full or nearly
// so. That closes the idle connections, which would keep new clients waiting.
func closeIdleWhenFull(srv *http.Server) {
	var mu sync.Mutex
	open := 0
	srv.ConnState = func(_ net.Conn, state http.ConnState) {
		if state != http.StateNew && state != http.StateClosed {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if state == http.StateNew {
			open++
		} else {
			open--
		}
		switch {
		case state == http.StateNew && open >= maxConnections:
			srv.SetKeepAlivesEnabled(false)
		case open == maxConnections*3/4:
			srv.SetKeepAlivesEnabled(true)
		}
	}
}
