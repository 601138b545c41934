package notify

import (
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
)

// ntfyMaxMessage, in bytes, is below ntfy's limit of 4,096. The mobile push services
// have about the same limit, but count the title and their own fields too.
const ntfyMaxMessage = 3000

// ntfy sends plain text. The title is a parameter, because ntfy would decode RFC 2047 words in a header.
func ntfy(j *Job, e *alert.Event, m alert.Message) (http.Job, bool) {
	request := http.Job{URL: j.URL, Query: map[string]string{"title": m.Summary}, Body: new(m.Body())}
	if e.Level == "error" {
		request.Query["priority"] = "high"
	}
	if j.Token != "" {
		request.Headers = map[string]string{"Authorization": "Bearer " + strings.TrimSpace(j.Token)}
	}
	return request, len(*request.Body) <= ntfyMaxMessage
}
