// Package notify is the built-in plugin that sends a listener's event to a chat or paging service.
//
// Each service is a function that turns a message into the data of an http job.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remote"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Job is the plugin's data. Package config checks which keys each service needs.
type Job struct {
	Service    string `json:"service" jsonschema:"required,enum=slack,enum=discord,enum=teams,enum=telegram,enum=ntfy,enum=pagerduty" jsonschema_description:"slack, discord, teams, telegram, ntfy or pagerduty."`
	URL        string `json:"url" jsonschema:"minLength=1" jsonschema_description:"The URL of the webhook, or of the ntfy topic. For telegram and pagerduty, it replaces the public address."`
	Token      string `json:"token" jsonschema:"minLength=1" jsonschema_description:"The token of the Telegram bot, or an ntfy access token."`
	ChatID     string `json:"chat_id" jsonschema:"minLength=1" jsonschema_description:"The Telegram chat, as a number or @channel."`
	RoutingKey string `json:"routing_key" jsonschema:"minLength=1" jsonschema_description:"The key of a PagerDuty Events API v2 integration."`
	remote.Options
}

// preset builds a service's request, and reports whether it is within the service's limits.
type preset func(j *Job, e *alert.Event, m alert.Message) (request http.Job, fits bool)

var presets = map[string]preset{
	"slack": slack, "discord": discord, "teams": teams, "telegram": telegram, "ntfy": ntfy, "pagerduty": pagerDuty,
}

// Run sends the event.
func (j *Job) Run(ctx context.Context, run *sdk.Run) error {
	request, err := j.request(run)
	if err != nil {
		return sdk.Permanent(err)
	}
	// The response is not printed, because some services repeat the secret part of the URL in it.
	var response bytes.Buffer
	quiet := *run
	quiet.Stdout = &response
	quiet.Stderr = io.Discard
	if err := request.Run(ctx, &quiet); err != nil {
		return j.explain(err, response.String())
	}
	_, _ = fmt.Fprintf(run.Stdout, "%s accepted the message\n", j.Service) // It is sent either way.
	return nil
}

// request returns the request with the longest message that the service accepts.
func (j *Job) request(run *sdk.Run) (*http.Job, error) {
	build := presets[j.Service]
	switch {
	case build == nil:
		return nil, fmt.Errorf("there is no service named %q", j.Service)
	case len(run.Event) == 0:
		return nil, errors.New("notify sends an event, so it works only in a listener")
	}
	event, err := alert.Read(run)
	if err != nil {
		return nil, err
	}
	// Each service escapes and counts text in its own way, so the size is found by trial.
	for size := alert.FullSize; size > 0; size = size * 7 / 8 {
		if request, fits := build(j, event, event.Message(size)); fits {
			request.Options = j.Options
			return &request, nil
		}
	}
	return nil, fmt.Errorf("the message is too long for %s", j.Service)
}

// encode returns the JSON of a payload, whose types cannot cause an error.
func encode[T any](payload T) json.RawMessage {
	text, _ := json.Marshal(payload)
	return text
}

// utf16Length is never less than the number of characters, so it is safe for any service that counts those.
func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

// zeroWidthSpace separates the characters of markup that a service cannot escape.
const zeroWidthSpace = "\u200b"
