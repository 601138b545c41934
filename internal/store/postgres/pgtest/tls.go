package pgtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"
)

// EnableTLS restarts the server with a self-signed certificate for a host name,
// and returns the certificate's path.
func (s *Server) EnableTLS(tb testing.TB, hostName string) string {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(tb, err)
	template := &x509.Certificate{DNSNames: []string{hostName}, NotAfter: time.Now().Add(24 * time.Hour)}
	template.Subject.CommonName = hostName
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(tb, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	must(tb, err)
	s.folder.write(tb, "data/server.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})))
	path := s.folder.write(tb, "data/server.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	s.Superuser("postgres").Exec(tb, `ALTER SYSTEM SET ssl = on`)
	s.Restart(tb)
	return path
}
