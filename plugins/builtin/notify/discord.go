package notify

import (
	"regexp"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
)

const (
	discordMaxContent = 2000
	// discordSuppressEmbeds is the message flag that turns off link previews.
	discordSuppressEmbeds = 1 << 2
	// discordUserAgent has the form that Discord requires of every client.
	discordUserAgent = "DiscordBot (https://github.com/sidereal-scheduler/sidereal, 1)"
)

type discordMessage struct {
	Content         string          `json:"content"`
	AllowedMentions discordMentions `json:"allowed_mentions"`
	Flags           int             `json:"flags"`
}

type discordMentions struct {
	// Parse lists the kinds of mention that notify people.
	Parse []string `json:"parse"`
}

// discordMarkup matches the characters of inline markup and mentions, and the slashes that start a link.
var discordMarkup = regexp.MustCompile("[\\\\*_~`|<>\\[\\]@]|//")

func discord(j *Job, _ *alert.Event, m alert.Message) (http.Job, bool) {
	parts := []string{"**" + discordMarkup.ReplaceAllString(m.Summary, `\$0`) + "**", discordCodeBlock(m.Details)}
	for _, section := range m.Sections {
		parts = append(parts, section.Heading+":", discordCodeBlock(section.Text))
	}
	content := strings.Join(parts, "\n")
	return http.Job{
		URL: j.URL,
		// Without wait, Discord reports success even if it does not save the message.
		Query:   map[string]string{"wait": "true"},
		Headers: map[string]string{"User-Agent": discordUserAgent},
		JSON:    encode(discordMessage{Content: content, AllowedMentions: discordMentions{Parse: []string{}}, Flags: discordSuppressEmbeds}),
	}, utf16Length(content) <= discordMaxContent
}

// discordCodeBlock separates adjacent backticks, which could otherwise end the block.
func discordCodeBlock(text string) string {
	for strings.Contains(text, "``") {
		text = strings.ReplaceAll(text, "``", "`"+zeroWidthSpace+"`")
	}
	return "```\n" + text + "\n```"
}
