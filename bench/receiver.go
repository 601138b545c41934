package main

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/runlog"
)

// receiver is an HTTPS server on loopback. It records each correctly signed call as a run of the customer that it names.
type receiver struct {
	*httptest.Server
	key []byte

	mu    sync.Mutex
	calls runs
}

func startReceiver() *receiver {
	r := &receiver{key: []byte(rand.Text())}
	r.Server = httptest.NewTLSServer(r)
	return r
}

// secret returns the signing key in the format of Standard Webhooks.
func (r *receiver) secret() string { return "whsec_" + base64.StdEncoding.EncodeToString(r.key) }

func (r *receiver) certificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw})
}

// ServeHTTP records one call. A call that it refuses is not recorded, so the audit reports it as lost.
func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	now := time.Now()
	var call struct {
		Customer int64
		At       time.Time
	}
	body, err := io.ReadAll(request.Body)
	if err != nil || !r.isSigned(request.Header, body) || json.Unmarshal(body, &call) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, runlog.Entry{Slot: runlog.Slot{Job: call.Customer, Due: call.At.UnixMilli()}, At: now.UnixMicro()})
	w.WriteHeader(http.StatusNoContent)
}

func (r *receiver) isSigned(header http.Header, body []byte) bool {
	mac := hmac.New(sha256.New, r.key)
	fmt.Fprintf(mac, "%s.%s.%s", header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), body)
	return header.Get("Webhook-Signature") == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (r *receiver) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.calls)
}

// take returns the calls since the previous take, in the order of their arrival.
func (r *receiver) take() runs {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := slices.Clip(r.calls)
	r.calls = nil
	return calls
}
