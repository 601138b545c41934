// Package mail is the built-in plugin that sends a message by SMTP.
package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
	"github.com/wneessen/go-mail"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remote"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Job is the plugin's data.
type Job struct {
	Server   string     `json:"server" jsonschema:"required,minLength=1" jsonschema_description:"HOST or HOST:PORT. The default port is 587, or 465 with implicit TLS, or 25 with none."`
	TLS      Encryption `json:"tls" jsonschema:"enum=starttls,enum=implicit,enum=none" jsonschema_description:"Default: starttls, or implicit on port 465."`
	Username string     `json:"username" jsonschema_description:"The name to log in with."`
	Password string     `json:"password" jsonschema_description:"Its password, which is sent only over TLS."`
	From     string     `json:"from" jsonschema:"required,minLength=1" jsonschema_description:"The sender, as ADDRESS or NAME <ADDRESS>."`
	To       Addresses  `json:"to" jsonschema:"required" jsonschema_description:"A recipient, or a list of them."`
	Cc       Addresses  `json:"cc" jsonschema_description:"Who gets a copy."`
	Subject  string     `json:"subject" jsonschema_description:"One line. Default: the summary of a listener's event, or the job's key."`
	Body     *string    `json:"body" jsonschema_description:"Plain text. Default: a description of a listener's event."`
	remote.Options
}

// JSONSchemaExtend makes the schema require username and password together.
func (Job) JSONSchemaExtend(schema *jsonschema.Schema) {
	schema.DependentRequired = map[string][]string{"username": {"password"}, "password": {"username"}}
}

// Encryption says whether and when a connection uses TLS.
type Encryption string

// The values of tls.
const (
	StartTLS Encryption = "starttls"
	Implicit Encryption = "implicit"
	None     Encryption = "none"
)

// server is a job's server, with the defaults filled in.
type server struct {
	host, port string
	encryption Encryption
}

func (s server) String() string { return net.JoinHostPort(s.host, s.port) }

// Run sends the message.
func (j *Job) Run(ctx context.Context, run *sdk.Run) error {
	to, err := j.server()
	if err != nil {
		return sdk.Permanent(err)
	}
	message, err := j.message(run)
	if err != nil {
		return sdk.Permanent(err)
	}
	return j.Exchange(ctx, run, to.String(), func(ctx context.Context, tlsConfig *tls.Config) error {
		reply, err := j.send(ctx, to, tlsConfig, message, run.LastAttempt)
		if err != nil {
			return classifyError(fmt.Errorf("%s: %w", to, err))
		}
		_, _ = fmt.Fprintf(run.Stdout, "%s accepted the message: %s\n", to, reply) // It is sent either way.
		return nil
	})
}

func (j *Job) server() (server, error) {
	u, err := url.Parse("//" + j.Server)
	if err != nil || u.Host != j.Server || u.Hostname() == "" {
		return server{}, errors.New("server must be HOST or HOST:PORT, with no scheme or login")
	}
	s := server{host: u.Hostname(), port: u.Port(), encryption: j.TLS}
	if s.encryption == "" && s.port == "465" {
		s.encryption = Implicit
	}
	s.encryption = cmp.Or(s.encryption, StartTLS)
	s.port = cmp.Or(s.port, map[Encryption]string{StartTLS: "587", Implicit: "465", None: "25"}[s.encryption])
	switch {
	case (j.Username == "") != (j.Password == ""):
		return s, errors.New("a login needs both username and password; give both, or neither")
	case j.Password != "" && s.encryption == None:
		return s, errors.New("with tls: none the password would be sent unencrypted; use starttls or implicit, or remove the login")
	}
	return s, nil
}

func (j *Job) send(ctx context.Context, to server, tlsConfig *tls.Config, message *mail.Msg, lastAttempt bool) (reply string, err error) {
	tlsConfig.ServerName = to.host
	conn, err := to.dial(ctx, tlsConfig)
	if err != nil {
		return "", err
	}
	// go-mail obeys a context only while it dials, and leaves a failed session open.
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	deadline, _ := ctx.Deadline()
	hostname, _ := os.Hostname() // Without one, the address is used.
	options := []mail.Option{
		mail.WithHELO(ehloName(hostname, conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr())),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }),
		mail.WithTimeout(time.Until(deadline) + time.Minute), // So that ctx ends first.
		mail.WithTLSConfig(tlsConfig), mail.WithoutNoop(),
	}
	switch to.encryption { // go-mail's default is to insist on STARTTLS.
	case None:
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	case Implicit:
		options = append(options, mail.WithSSL())
	}
	if j.Username != "" {
		options = append(options, mail.WithUsername(j.Username), mail.WithPassword(j.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(to.host, options...)
	if err != nil {
		return "", err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return "", err
	}
	// A failed QUIT must not cause an accepted message to be sent again.
	defer func() { _ = client.CloseWithSMTPClient(session) }()
	return submit(session, message, lastAttempt)
}

func (s server) dial(ctx context.Context, tlsConfig *tls.Config) (net.Conn, error) {
	if s.encryption == Implicit {
		return (&tls.Dialer{Config: tlsConfig}).DialContext(ctx, "tcp", s.String())
	}
	return new(net.Dialer).DialContext(ctx, "tcp", s.String())
}

// classifyError marks the server's 5xx replies as permanent.
func classifyError(err error) error {
	switch {
	case replyCode(err)/100 == 5:
		return sdk.Permanent(err)
	case strings.Contains(err.Error(), "does not support STARTTLS"): // go-mail has no error value for this.
		return errors.New("the server does not offer STARTTLS, so nothing was sent; for a trusted relay that needs no login, write tls: none")
	}
	return err
}
