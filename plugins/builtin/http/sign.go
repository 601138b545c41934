package http

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remote"
)

// The headers of Standard Webhooks.
const (
	idHeader        = "Webhook-Id"
	timestampHeader = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"
)

// SigningKeys is one Standard Webhooks key, or a list of them while a key is being replaced.
type SigningKeys []string

// Schema implements sdk.Schema.
func (SigningKeys) Schema() string {
	return `{"type": ["string", "array"], "minLength": 1, "minItems": 1, "items": {"type": "string", "minLength": 1}}`
}

// UnmarshalJSON reads either form.
func (k *SigningKeys) UnmarshalJSON(data []byte) error {
	return remote.UnmarshalList(data, (*[]string)(k))
}

// sign adds the headers of Standard Webhooks. The message's id is defaultID, unless the job sets the header itself.
func (r *request) sign(keys SigningKeys, defaultID string, now time.Time) error {
	id := cmp.Or(strings.TrimSpace(r.private.Get(idHeader)), defaultID)
	switch {
	case r.private.Get(timestampHeader) != "" || r.private.Get(signatureHeader) != "":
		return errors.New("sign sets the headers webhook-timestamp and webhook-signature; remove them from headers")
	case strings.Contains(id, "."):
		return errors.New("the header webhook-id cannot contain a dot, which separates the parts that are signed; use another id")
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	content := slices.Concat([]byte(id+"."+timestamp+"."), r.body)
	signatures := make([]string, len(keys))
	for i, key := range keys {
		signature, err := signContent(strings.TrimSpace(key), content)
		if err != nil {
			return err
		}
		signatures[i] = signature
	}
	r.private.Set(idHeader, id)
	r.private.Set(timestampHeader, timestamp)
	r.private.Set(signatureHeader, strings.Join(signatures, " "))
	return nil
}

// signContent returns one signature, with its version. Its errors do not quote the key.
func signContent(key string, content []byte) (string, error) {
	if encoded, isPrivateKey := strings.CutPrefix(key, "whsk_"); isPrivateKey {
		private, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(private) != ed25519.SeedSize && len(private) != ed25519.PrivateKeySize {
			return "", errors.New("the whsk_ key in sign is not an Ed25519 private key; give it 32 or 64 bytes in base64")
		}
		signature := ed25519.Sign(ed25519.NewKeyFromSeed(private[:ed25519.SeedSize]), content)
		return "v1a," + base64.StdEncoding.EncodeToString(signature), nil
	}
	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(key, "whsec_"))
	if err != nil || len(secret) == 0 {
		return "", errors.New("sign is not a Standard Webhooks key; give it whsec_ followed by base64, such as the output of `openssl rand -base64 32`")
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(content)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)), nil
}
