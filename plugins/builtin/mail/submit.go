package mail

import (
	"errors"
	"fmt"
	"net/textproto"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// submit sends a message to each recipient that the server accepts, and returns
// the server's reply. go-mail's Send gives up if one recipient is refused, so one
// outdated address would keep an alert from all the others.
func submit(client *smtp.Client, message *mail.Msg, lastAttempt bool) (reply string, err error) {
	from, fromErr := message.GetSender(false)
	recipients, recipientsErr := message.GetRecipients()
	if err := errors.Join(fromErr, recipientsErr); err != nil {
		return "", err
	}
	if err := client.Mail(from); err != nil {
		return "", fmt.Errorf("the sender %s was refused: %w", from, err)
	}
	var refusals []string
	var lastRefusal error
	for _, recipient := range recipients {
		err := client.Rcpt(recipient)
		if err == nil {
			continue
		}
		lastRefusal = fmt.Errorf("the recipient %s was refused: %w", recipient, err)
		// If a retry may reach everyone, nothing is sent now, so that nobody gets two copies.
		if code := replyCode(err); code == 0 || code/100 == 4 && !lastAttempt {
			return "", lastRefusal
		}
		refusals = append(refusals, lastRefusal.Error())
	}
	if len(refusals) == len(recipients) {
		return "", lastRefusal
	}
	reply, err = sendContent(client, message)
	if err == nil && len(refusals) > 0 {
		err = sdk.Permanent(errors.New(strings.Join(refusals, "; ") + "; the other recipients got the message"))
	}
	return reply, err
}

func sendContent(client *smtp.Client, message *mail.Msg) (reply string, err error) {
	content, err := client.Data()
	if err != nil {
		return "", fmt.Errorf("send the message: %w", err)
	}
	if _, err := message.WriteTo(content); err != nil {
		return "", fmt.Errorf("send the message: %w", err)
	}
	if err := content.Close(); err != nil {
		return "", fmt.Errorf("send the message: %w", err)
	}
	return content.(*smtp.DataCloser).ServerResponse(), nil
}

// replyCode returns the code of the SMTP reply that caused an error, or 0.
func replyCode(err error) int {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code
	}
	return 0
}
