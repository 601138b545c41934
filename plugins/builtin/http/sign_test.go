package http

import (
	"crypto/ed25519"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func testKey(fill string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(fill, 32)))
}

func verify(t *testing.T, key string, v visit) error {
	t.Helper()
	webhook, err := standardwebhooks.NewWebhook(key)
	if err != nil {
		t.Fatal(err)
	}
	return webhook.Verify([]byte(v.body), v.Header)
}

func TestStandardWebhooksLibraryAcceptsSignatures(t *testing.T) {
	current := testKey("a")
	previous := testKey("b")
	s := plain(t, nil)
	expect(t, data{"url": s.URL, "sign": current, "json": data{"name": "é <b>"}}, sdk.Run{}, "ok", "")
	expect(t, data{"url": s.URL, "sign": strings.TrimPrefix(current, "whsec_") + "\n"}, sdk.Run{}, "ok", "")
	expect(t, data{"url": s.URL, "sign": []string{current, previous}, "body": "text", "headers": data{"webhook-id": "evt_7"}}, sdk.Run{}, "ok", "")
	visits := s.visits(t, 3)
	for i, id := range []string{"r1", "r1", "evt_7"} {
		if err := verify(t, current, visits[i]); err != nil || visits[i].Header.Get(idHeader) != id {
			t.Errorf("request %d with %v: %v", i, visits[i].Header, err)
		}
		if err := verify(t, previous, visits[i]); (err == nil) != (i == 2) {
			t.Errorf("request %d with the previous key: %v", i, err)
		}
	}
}

func TestRetryHasTheSameIDAndANewTimestamp(t *testing.T) {
	job := Job{URL: "http://127.0.0.1/", Sign: SigningKeys{testKey("a")}}
	for attempt := 1; attempt <= 2; attempt++ {
		before := time.Now().Truncate(time.Second)
		req, err := job.request(&sdk.Run{ID: "r1", Attempt: attempt, ScheduledAt: time.Unix(1, 0)})
		if err != nil {
			t.Fatal(err)
		}
		sinceEpoch, err := time.ParseDuration(req.private.Get(timestampHeader) + "s")
		if err != nil || time.Unix(0, 0).Add(sinceEpoch).Before(before) || req.private.Get(idHeader) != "r1" {
			t.Errorf("attempt %d has %v", attempt, req.private)
		}
	}
}

func TestEd25519Signature(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	req := &request{body: []byte("{}"), private: http.Header{}}
	if err := req.sign(SigningKeys{"whsk_" + base64.StdEncoding.EncodeToString(private)}, "r1", time.Unix(1700000000, 0)); err != nil {
		t.Fatal(err)
	}
	encoded, hasVersion := strings.CutPrefix(req.private.Get(signatureHeader), "v1a,")
	signature, _ := base64.StdEncoding.DecodeString(encoded)
	if !hasVersion || !ed25519.Verify(public, []byte("r1.1700000000.{}"), signature) {
		t.Errorf("the signature %s is not valid", req.private.Get(signatureHeader))
	}
}

func TestBadSigningSettingsSendNothing(t *testing.T) {
	s := plain(t, nil)
	expect(t, data{"url": s.URL, "sign": "my secret!"}, sdk.Run{}, "permanent", "not a Standard Webhooks key")
	expect(t, data{"url": s.URL, "sign": "whsec_"}, sdk.Run{}, "permanent", "not a Standard Webhooks key")
	expect(t, data{"url": s.URL, "sign": "whsk_secretAA"}, sdk.Run{}, "permanent", "32 or 64 bytes")
	expect(t, data{"url": s.URL, "sign": testKey("a"), "headers": data{"webhook-id": "a.b"}}, sdk.Run{}, "permanent", "cannot contain a dot")
	expect(t, data{"url": s.URL, "sign": testKey("a"), "headers": data{"webhook-timestamp": "1"}}, sdk.Run{}, "permanent", "remove them")
	s.visits(t, 0)
}

func TestSignatureDoesNotFollowARedirectToAnotherServer(t *testing.T) {
	other := plain(t, nil)
	s := plain(t, moved(http.StatusTemporaryRedirect, other.URL))
	expect(t, data{"url": s.hook(), "sign": testKey("a")}, sdk.Run{}, "ok", "")
	if got := other.visits(t, 1)[0].Header.Get(signatureHeader); got != "" {
		t.Errorf("the other server got the signature %s", got)
	}
}
