package mail

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	netmail "net/mail"
	"slices"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail"
	"golang.org/x/net/idna"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remote"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// maxSubject, in characters, keeps a subject within what servers accept.
const maxSubject = 500

// Addresses is a string or a list of strings. Each may hold several addresses, separated by commas.
type Addresses []string

// Schema implements sdk.Schema.
func (Addresses) Schema() string { return `{"type": ["string", "array"], "items": {"type": "string"}}` }

// UnmarshalJSON reads either form.
func (a *Addresses) UnmarshalJSON(data []byte) error {
	return remote.UnmarshalList(data, (*[]string)(a))
}

func (a Addresses) parse(key string) (all []*netmail.Address, err error) {
	for _, text := range a {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		if strings.ContainsAny(text, "\r\n") {
			return nil, fmt.Errorf("%s contains a line break, which is not allowed in an address; write several addresses as a list", key)
		}
		parsed, err := netmail.ParseAddressList(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %q is not an address; write it as in ops@example.com or Ops <ops@example.com>", key, text)
		}
		all = append(all, parsed...)
	}
	return all, nil
}

func (j *Job) message(run *sdk.Run) (*mail.Msg, error) {
	from, fromErr := Addresses{j.From}.parse("from")
	to, toErr := j.To.parse("to")
	cc, ccErr := j.Cc.parse("cc")
	err := cmp.Or(fromErr, toErr, ccErr)
	switch {
	case err != nil:
		return nil, err
	case len(from) != 1:
		return nil, errors.New("from must be one address")
	case len(to) == 0:
		return nil, errors.New("to is empty; give an address")
	}
	title, body, err := j.content(run)
	if err != nil {
		return nil, err
	}
	m := mail.NewMsg(mail.WithNoDefaultUserAgent())
	m.FromMailAddress(from[0])
	m.ToMailAddress(to...)
	if len(cc) > 0 {
		m.CcMailAddress(cc...)
	}
	m.Subject(subject(title))
	// Every attempt has the same Message-ID, so that a mail server can drop a duplicate.
	domain, _ := idna.ToASCII(from[0].Address[strings.LastIndex(from[0].Address, "@")+1:])
	m.SetMessageIDWithValue(run.IdempotencyKey() + "@" + domain)
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	m.SetBodyString(mail.TypeTextPlain, body)
	return m, nil
}

// content returns the subject and the body. In a listener, each describes the event unless it is set.
func (j *Job) content(run *sdk.Run) (title, body string, err error) {
	title = strings.TrimSpace(run.Job + " " + run.Partition)
	if len(run.Event) > 0 {
		event, err := alert.Read(run)
		if err != nil {
			return "", "", err
		}
		message := event.Message(alert.FullSize)
		title = message.Summary
		body = message.Summary + "\n\n" + message.Body() + "\n"
	}
	if j.Body != nil {
		body = *j.Body
	}
	return cmp.Or(j.Subject, title), body, nil
}

// subject turns any text into one line, because an alert must be sent whatever its error contains.
func subject(text string) string {
	line := []rune(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
	if len(line) > maxSubject {
		line = append(line[:maxSubject-1], '…')
	}
	if !strings.Contains(string(line), "=?") {
		return string(line)
	}
	// A mail client would decode this text, so it must be encoded. Package mime does not encode ASCII.
	var words []string
	for part := range slices.Chunk(line, 11) { // An encoded word holds 45 bytes.
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString([]byte(string(part)))+"?=")
	}
	return strings.Join(words, " ")
}
