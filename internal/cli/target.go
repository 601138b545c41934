package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
)

// tokenVariable has no flag, since any user can read a process's arguments.
const tokenVariable = "SIDEREAL_TOKEN"

// usualPatience is how long an engine has to begin its reply.
const usualPatience = 30 * time.Second

// socketPatience is how long an engine that holds the state folder's lock has to open its socket.
const socketPatience = time.Second

// target is the engine that a command speaks to, and what such commands share.
type target struct {
	*console
	path, stateDir         string
	url, tokenFile, caFile string
	asJSON                 bool
	flags                  *pflag.FlagSet

	// The rest is set by connect.
	client    *client.Client
	transport *http.Transport
	// where is the engine's socket or URL, for messages.
	where string
}

// action is the body of a command that has a target.
type action func(ctx context.Context, args []string) error

// command gives cmd the flags that find an engine, and has it connect before it acts.
func (t *target) command(cmd *cobra.Command, act action) *cobra.Command {
	t.flags = cmd.Flags()
	configFlag(cmd, &t.path)
	stateDirFlag(cmd, &t.stateDir)
	t.flags.StringVar(&t.url, "url", "", "the `URL` of a remote engine, whose token is in "+tokenVariable)
	t.flags.StringVar(&t.tokenFile, "token-file", "", "the `PATH` of a file that holds the token for --url")
	t.flags.StringVar(&t.caFile, "ca-file", "", "the `PATH` of the PEM certificates to trust for --url")
	jsonFlag(cmd, &t.asJSON)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	if strings.Contains(cmd.Use, "JOB") {
		cmd.ValidArgsFunction = t.completeJobs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] == "" {
			return usagef("the argument is empty; give a job")
		}
		if err := t.connect(); err != nil {
			return err
		}
		defer t.transport.CloseIdleConnections()
		return t.explain(act(cmd.Context(), args))
	}
	return cmd
}

func (t *target) connect() (err error) {
	if t.flags.Changed("config") || t.flags.Changed("state-dir") {
		if t.flags.Changed("url") && t.url != "" {
			return usagef("--url names a remote engine, and -f or --state-dir a local one; give one or the other")
		}
		t.url = "" // What is typed wins over a variable.
	}
	if t.url == "" {
		err = t.connectLocal()
	} else {
		err = t.connectRemote()
	}
	if err == nil {
		t.transport.ResponseHeaderTimeout = usualPatience
	}
	return err
}

func (t *target) connectLocal() error {
	for _, name := range []string{"token-file", "ca-file"} {
		if t.flags.Changed(name) {
			return usagef("--%s goes with --url; the local engine needs none", name)
		}
	}
	dir, err := app.StateDir(t.path, t.stateDir)
	t.client, t.where = client.Local(dir), client.SocketPath(dir)
	t.transport = t.client.HTTP.Transport.(*http.Transport)
	t.transport.DialContext = retryWhileLocked(dir, t.transport.DialContext)
	return err
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// retryWhileLocked waits for the socket of an engine that is starting, or restoring its state folder.
func retryWhileLocked(stateDir string, dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		for deadline := time.Now().Add(socketPatience); ; time.Sleep(20 * time.Millisecond) {
			conn, err := dial(ctx, network, address)
			if err == nil || errors.Is(err, fs.ErrPermission) || ctx.Err() != nil || time.Now().After(deadline) {
				return conn, err
			}
			if _, held := statelock.Holder(stateDir); !held {
				return nil, err
			}
		}
	}
}

func (t *target) connectRemote() (err error) {
	token := os.Getenv(tokenVariable)
	if t.tokenFile != "" {
		content, err := os.ReadFile(t.tokenFile)
		if err != nil {
			return fmt.Errorf("read the token: %w", err)
		}
		token = string(content)
	}
	t.client, err = client.Remote(t.url, strings.TrimSpace(token))
	if err != nil {
		return usageError{err}
	}
	address, _ := url.Parse(t.client.URL) // Remote has parsed it.
	t.where = address.Redacted()
	t.transport = http.DefaultTransport.(*http.Transport).Clone()
	t.client.HTTP.Transport = t.transport
	if t.caFile == "" {
		return nil
	}
	if address.Scheme != "https" {
		return usagef("--ca-file goes with an https URL, which %s is not", t.where)
	}
	certificates, err := os.ReadFile(t.caFile)
	if err != nil {
		return fmt.Errorf("read the certificates: %w", err)
	}
	t.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	if !t.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("%s holds no certificate; give --ca-file one in PEM form", t.caFile)
	}
	return nil
}

// bePatient is for a request whose reply comes when long work is done.
func (t *target) bePatient() { t.transport.ResponseHeaderTimeout = 0 }

// explain adds the remedy to a failure to speak to the engine.
func (t *target) explain(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch unreachable := errors.Is(err, client.ErrUnreachable); {
	case unreachable && t.url != "":
		return fmt.Errorf("no engine is running at %s: %w", t.where, err)
	case unreachable && errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not open %s; run the command as the engine's user, or give --url", t.where)
	case unreachable:
		if pid, held := statelock.Holder(filepath.Dir(t.where)); held {
			return fmt.Errorf("an engine is running (process %d), but nothing listens on %s; it is starting or stopping, "+
				"or its state folder was deleted or moved; see its log, and do not start another", pid, t.where)
		}
		return fmt.Errorf(`no engine is running: nothing listens on %s; start one with "sidereal run", or give the -f, --state-dir or --url of one that runs`, t.where)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the engine at %s did not answer in time, and may be hung; a change that was asked for may yet take effect", t.where)
	case untrusted:
		return fmt.Errorf("%w; if it comes from your own authority, name that with --ca-file", err)
	case refusedWith(err, http.StatusUnauthorized) && t.client.Token == "":
		return fmt.Errorf("%s needs a token; set %s, or give --token-file", t.where, tokenVariable)
	case refusedWith(err, http.StatusUnauthorized):
		return fmt.Errorf("%s refuses the token: %w", t.where, err)
	}
	return err
}

func refusedWith(err error, status int) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.Status == status
}

// suggest writes a command for the same engine, ready to be pasted into a shell.
func (t *target) suggest(words ...string) string {
	line := []string{"sidereal"}
	for _, word := range words {
		line = append(line, show.Word(word))
	}
	for _, name := range []string{"config", "state-dir", "url", "token-file", "ca-file"} {
		if f := t.flags.Lookup(name); f.Changed {
			line = append(line, "--"+name, show.Word(f.Value.String()))
		}
	}
	return strings.Join(line, " ")
}

// tell prints a reply: as JSON, or else as the sentence.
func (t *target) tell(reply any, format string, args ...any) error {
	if t.asJSON {
		return t.json(reply)
	}
	t.printf(format, args...)
	return nil
}

// completeJobs offers the engine's jobs or, if it does not answer at once, the config's.
func (t *target) completeJobs(cmd *cobra.Command, args []string, typed string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 || readVariables(t.flags) != nil || t.connect() != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), quickPatience)
	defer cancel()
	page, err := t.client.Jobs(ctx, client.JobsQuery{Search: typed, Limit: pageSize})
	if err != nil && t.url == "" {
		return completeJobs(&t.path, 1)(cmd, args, typed)
	}
	for _, job := range page.Jobs {
		if strings.HasPrefix(job.Job, typed) {
			keys = append(keys, show.Text(job.Job))
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp
}
