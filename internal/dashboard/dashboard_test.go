package dashboard

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
)

func fetch(method, target, etag string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	Handler().ServeHTTP(reply, request)
	return reply
}

func TestEveryFileIsServedWithItsTypeAndATagOfItsOwn(t *testing.T) {
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "javascript", ".svg": "image/svg+xml"}
	tagged := map[string]string{}
	err := fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target := strings.TrimPrefix(name, "static")
		header := fetch(http.MethodGet, target, "").Header()
		if got, want := header.Get("Content-Type"), types[path.Ext(name)]; want == "" || !strings.Contains(got, want) {
			t.Errorf("%s has the type %q, want %q", name, got, want)
		}
		tag := header.Get("ETag")
		if other, taken := tagged[tag]; taken || header.Get("Cache-Control") != "no-cache" {
			t.Errorf("%s could outlast an upgrade in a cache: its tag is that of %q, or see %v", name, other, header)
		}
		tagged[tag] = name
		if same, older := fetch(http.MethodGet, target, tag), fetch(http.MethodGet, target, `"older"`); same.Code != 304 || older.Code != 200 {
			t.Errorf("%s: a current copy gets %d and an older one %d, want 304 and 200", name, same.Code, older.Code)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryReplyHasThePolicy(t *testing.T) {
	for request, want := range map[string]int{
		"GET /": 200, "HEAD /": 200, "POST /": 405,
		"GET /lib": 404, "GET /lib/": 404, "GET /../dashboard.go": 404, "GET /absent.js": 404,
	} {
		method, target, _ := strings.Cut(request, " ")
		reply := fetch(method, target, "")
		if reply.Code != want {
			t.Errorf("%s: status %d, want %d", request, reply.Code, want)
		}
		got := reply.Header().Get("Content-Security-Policy")
		if !strings.Contains(got, "default-src 'none'") || !strings.Contains(got, "frame-ancestors 'none'") || strings.Contains(got, "unsafe") {
			t.Errorf("%s: the policy is %q", request, got)
		}
	}
}
