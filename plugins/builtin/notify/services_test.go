package notify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

// A service checks a request against the documented format and limits of the real service.
// It returns the text that a person would see, or an error if any of it would act as markup.
type service func(r *http.Request, body []byte) (shown string, err error)

var services = map[string]service{
	"slack": fakeSlack, "discord": fakeDiscord, "teams": fakeTeams, "telegram": fakeTelegram, "ntfy": fakeNtfy, "pagerduty": fakePagerDuty,
}

func codeUnits(text string) []uint16 { return utf16.Encode([]rune(text)) }

// decode refuses any field that the test does not know to be in the service's format.
func decode[T any](r *http.Request, body []byte, into *T) error {
	if got := r.Header.Get("Content-Type"); got != "application/json" {
		return fmt.Errorf("the content type is %q", got)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func fakeSlack(r *http.Request, body []byte) (shown string, err error) {
	var message struct {
		Text        string
		Mrkdwn      *bool
		UnfurlLinks bool `json:"unfurl_links"`
		UnfurlMedia bool `json:"unfurl_media"`
		Blocks      []struct {
			Type     string
			Elements []struct {
				Type     string
				Elements []struct {
					Type, Text string
					Style      struct{ Bold bool }
				}
			}
		}
	}
	err = decode(r, body, &message)
	switch {
	case err != nil:
		return "", err
	case message.Text == "" || len(codeUnits(message.Text)) > 4000 || len(message.Blocks) != 1 || message.Blocks[0].Type != "rich_text":
		return "", errors.New("invalid_payload")
	case message.Mrkdwn == nil || *message.Mrkdwn || strings.ContainsAny(message.Text, "<>"):
		return "", errors.New("the text would be read as markup")
	}
	for _, part := range message.Blocks[0].Elements {
		for _, element := range part.Elements {
			isKnown := part.Type == "rich_text_section" || part.Type == "rich_text_preformatted"
			if !isKnown || element.Type != "text" || element.Text == "" || len(codeUnits(element.Text)) > 3000 {
				return "", errors.New("invalid_blocks")
			}
			shown += element.Text + "\n"
		}
	}
	return shown, nil
}

func fakeDiscord(r *http.Request, body []byte) (shown string, err error) {
	var message struct {
		Content         string
		Flags           int
		AllowedMentions struct{ Parse []string } `json:"allowed_mentions"`
	}
	err = decode(r, body, &message)
	switch parse := message.AllowedMentions.Parse; {
	case err != nil:
		return "", err
	case !regexp.MustCompile(`^DiscordBot \(\S+, \S+\)`).MatchString(r.UserAgent()):
		return "", errors.New("invalid user agent")
	case message.Content == "" || len(codeUnits(message.Content)) > 2000:
		return "", errors.New("content must have 1 to 2000 characters")
	case parse == nil || len(parse) > 0 || message.Flags != 4 || r.URL.Query().Get("wait") != "true":
		return "", errors.New("mentions or previews are on, or a lost message would not be reported")
	}
	parts := strings.Split(message.Content, "```")
	escaped := regexp.MustCompile(`\\([^0-9A-Za-z\s])`)
	outside := regexp.MustCompile("^(\\*\\*[^\\\\*_~`|<>\\[\\]@\n]+\\*\\*\n|\n(Cause|Output|Next step):\n|)$")
	for i, part := range parts {
		if i%2 == 0 {
			if bare := escaped.ReplaceAllString(part, "x"); !outside.MatchString(bare) || strings.Contains(bare, "://") {
				return "", fmt.Errorf("markup outside a code block: %q", part)
			}
			part = escaped.ReplaceAllString(part, "$1")
		} else if i == len(parts)-1 || !strings.HasPrefix(part, "\n") {
			return "", errors.New("a code block is left open, or names a language")
		}
		shown += part
	}
	return shown, nil
}

func fakeTeams(r *http.Request, body []byte) (shown string, err error) {
	var message struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct {
				Schema        string `json:"$schema"`
				Type, Version string
				Body          []struct {
					Type, Spacing string
					Inlines       []struct{ Type, Text, Weight, FontType string }
				}
			}
		}
	}
	err = decode(r, body, &message)
	switch {
	case err != nil:
		return "", err
	case 2*len(codeUnits(string(body))) > 28_000:
		return "", errors.New("the message is over 28 KB")
	case message.Type != "message" || len(message.Attachments) != 1:
		return "", errors.New("not a message with one card")
	}
	card := message.Attachments[0]
	if card.ContentType != "application/vnd.microsoft.card.adaptive" || card.Content.Type != "AdaptiveCard" || card.Content.Version != "1.2" {
		return "", errors.New("not an Adaptive Card")
	}
	markup := regexp.MustCompile(`<at>|\{\{(DATE|TIME)\(`)
	for _, block := range card.Content.Body {
		for _, run := range block.Inlines {
			if block.Type != "RichTextBlock" || run.Type != "TextRun" || run.Text == "" || markup.MatchString(run.Text) {
				return "", fmt.Errorf("a %s with %q is not plain text", block.Type, run.Text)
			}
			shown += run.Text + "\n"
		}
	}
	return shown, nil
}

func fakeTelegram(r *http.Request, body []byte) (shown string, err error) {
	var message struct {
		ChatID   string `json:"chat_id"`
		Text     string
		Entities []struct {
			Type           string
			Offset, Length int
		}
		Preview struct {
			Disabled bool `json:"is_disabled"`
		} `json:"link_preview_options"`
	}
	err = decode(r, body, &message)
	text := codeUnits(message.Text)
	switch {
	case err != nil:
		return "", err
	case r.RequestURI != "/bot"+botToken+"/sendMessage" || message.ChatID != "-100123":
		return "", errors.New("chat not found")
	case len(text) == 0 || len(text) > 4096:
		return "", errors.New("text must have 1 to 4096 characters")
	}
	for _, entity := range message.Entities {
		if entity.Length == 0 || entity.Offset+entity.Length > len(text) {
			return "", errors.New("an entity is outside the text")
		}
		if entity.Type == "pre" || entity.Type == "code" {
			copy(text[entity.Offset:], slices.Repeat([]uint16{' '}, entity.Length))
		}
	}
	if rest := string(utf16.Decode(text)); !regexp.MustCompile(`^(\s|Cause|Output|Next step)*$`).MatchString(rest) {
		return "", fmt.Errorf("mentions and links would be detected in %q", rest)
	}
	return message.Text, nil
}

func fakeNtfy(r *http.Request, body []byte) (shown string, err error) {
	title := r.URL.Query().Get("title")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+accessToken:
		return "", errors.New("unauthorized")
	case len(body) >= 4096 || len(title) > 1024:
		return "", errors.New("the message would become an attachment, or the title is too long")
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "text/plain") || r.URL.Query().Has("markdown"):
		return "", errors.New("the message would be read as Markdown")
	case !slices.Contains([]string{"", "min", "low", "default", "high", "max"}, r.URL.Query().Get("priority")):
		return "", errors.New("invalid priority")
	}
	return title + "\n" + string(body), nil
}

// fakePagerDuty returns the action and the dedup key as the first line.
func fakePagerDuty(r *http.Request, body []byte) (shown string, err error) {
	var event struct {
		RoutingKey string `json:"routing_key"`
		Action     string `json:"event_action"`
		DedupKey   string `json:"dedup_key"`
		Payload    struct {
			Summary, Source, Severity, Component, Class string
			Timestamp                                   time.Time
			Details                                     map[string]string `json:"custom_details"`
		}
	}
	err = decode(r, body, &event)
	payload := event.Payload
	shown = event.Action + " " + event.DedupKey + "\n"
	switch {
	case err != nil:
		return "", err
	case len(body) > 512_000 || event.RoutingKey != routingKey || event.DedupKey == "" || len(event.DedupKey) > 255:
		return "", errors.New("invalid size, routing_key or dedup_key")
	case event.Action == "resolve":
		return shown, nil
	case event.Action != "trigger" || payload.Summary == "" || len(payload.Summary) > 1024 || payload.Source == "":
		return "", errors.New("invalid event_action, summary or source")
	case !slices.Contains([]string{"critical", "error", "warning", "info"}, payload.Severity):
		return "", errors.New("invalid severity")
	}
	shown += payload.Summary + "\n"
	for _, text := range payload.Details {
		shown += text + "\n"
	}
	return shown, nil
}
