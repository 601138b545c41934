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
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/app"
	"github.com/sidereal-scheduler/sidereal/internal/cli/show"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
)

// tokenVariable has no matching flag, because other users can read a process's arguments.
const tokenVariable = "SIDEREAL_TOKEN"

// replyTimeout is how long the scheduler may take to start its reply.
const replyTimeout = 30 * time.Second

// socketTimeout is how long to wait for the socket of a scheduler that holds the state folder's lock.
const socketTimeout = time.Second

// target is the scheduler that a command calls, with the flags that select it.
type target struct {
	*console
	path, stateDir         string
	url, tokenFile, caFile string
	asJSON                 bool
	// partition is the value of --partition, if the command has that flag.
	partition string
	cmd       *cobra.Command
	flags     *pflag.FlagSet

	// The rest is set by connect.
	client    *client.Client
	transport *http.Transport
	// address is the scheduler's socket or URL, for messages.
	address string

	// readsPostgres is set by withHistory if it has opened a PostgreSQL store directly.
	readsPostgres bool
}

// command adds the flags that select a scheduler, and makes cmd connect before it calls act.
func (t *target) command(cmd *cobra.Command, act func(ctx context.Context, args []string) error) *cobra.Command {
	t.cmd = cmd
	t.flags = cmd.Flags()
	configFlag(cmd, &t.path)
	stateDirFlag(cmd, &t.stateDir)
	t.flags.StringVar(&t.url, "url", "", "the `URL` of a remote scheduler, whose token is in "+tokenVariable)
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
		if t.flags.Changed("partition") && t.partition == "" {
			return rejectEmpty(t.flags, "partition")
		}
		if err := t.connect(); err != nil {
			return err
		}
		defer t.transport.CloseIdleConnections()
		return t.explainError(act(cmd.Context(), args))
	}
	return cmd
}

func (t *target) connect() (err error) {
	if t.flags.Changed("config") || t.flags.Changed("state-dir") {
		if t.flags.Changed("url") && t.url != "" {
			return usagef("--url names a remote scheduler, and -f or --state-dir a local one; give one or the other")
		}
		t.url = "" // A flag takes precedence over SIDEREAL_URL.
	}
	if t.url == "" {
		err = t.connectLocal()
	} else {
		err = t.connectRemote()
	}
	if err == nil {
		t.transport.ResponseHeaderTimeout = replyTimeout
	}
	return err
}

func (t *target) connectLocal() error {
	for _, name := range []string{"token-file", "ca-file"} {
		if t.flags.Changed(name) {
			return usagef("--%s requires --url; a local scheduler does not need it", name)
		}
	}
	dir, err := app.StateDir(t.path, t.stateDir)
	t.client = client.Local(dir)
	t.address = client.SocketPath(dir)
	t.transport = t.client.HTTP.Transport.(*http.Transport)
	t.transport.DialContext = retryWhileLocked(dir, t.transport.DialContext)
	return err
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// retryWhileLocked waits for the socket of a scheduler that is starting, or restoring its state folder.
func retryWhileLocked(stateDir string, dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		for deadline := time.Now().Add(socketTimeout); ; time.Sleep(20 * time.Millisecond) {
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
	t.address = address.Redacted()
	t.transport = http.DefaultTransport.(*http.Transport).Clone()
	t.client.HTTP.Transport = t.transport
	if t.caFile == "" {
		return nil
	}
	if address.Scheme != "https" {
		return usagef("--ca-file requires an https URL, and %s is not one", t.address)
	}
	certificates, err := os.ReadFile(t.caFile)
	if err != nil {
		return fmt.Errorf("read the certificates: %w", err)
	}
	t.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	if !t.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
		return fmt.Errorf("%s contains no certificate; --ca-file needs a PEM file", t.caFile)
	}
	return nil
}

// disableTimeout is for a request that may take a long time to reply.
func (t *target) disableTimeout() { t.transport.ResponseHeaderTimeout = 0 }

// disableTimeoutForGlob is for a request that changes the triggers that match a pattern. A glob can match millions.
func (t *target) disableTimeoutForGlob(pattern string) {
	if config.IsGlob(pattern) {
		t.disableTimeout()
	}
}

// explainError adds advice to an error from calling the scheduler.
func (t *target) explainError(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	unreachable := errors.Is(err, client.ErrUnreachable)
	apiErr, isAPIError := errors.AsType[*client.Error](err)
	unauthorized := isAPIError && apiErr.Status == http.StatusUnauthorized
	switch {
	case unreachable && t.url != "":
		return fmt.Errorf("no scheduler is running at %s: %w", t.address, err)
	case unreachable && errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not open %s; run the command as the scheduler's user, or give --url", t.address)
	case unreachable:
		if pid, held := statelock.Holder(filepath.Dir(t.address)); held {
			return fmt.Errorf("a scheduler is running (process %d), but nothing listens on %s; it is starting or stopping, "+
				"or its state folder was deleted or moved; see its log, and do not start another", pid, t.address)
		}
		return fmt.Errorf(`no scheduler is running: nothing listens on %s; start one with "sidereal run", or select a running one with -f, --state-dir or --url`, t.address)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the scheduler at %s did not answer in time, and may be hung; a requested change may still take effect", t.address)
	case untrusted:
		return fmt.Errorf("%w; if you use your own certificate authority, pass it with --ca-file", err)
	case unauthorized && t.client.Token == "":
		return fmt.Errorf("%s needs a token; set %s, or give --token-file", t.address, tokenVariable)
	case unauthorized:
		return fmt.Errorf("%s rejected the token: %w", t.address, err)
	}
	return err
}

// commandLine returns a command line for the same scheduler, quoted for a shell.
func (t *target) commandLine(words ...string) string {
	line := append([]string{"sidereal"}, words...)
	selecting := []string{"config", "state-dir"}
	if t.url != "" {
		selecting = []string{"url", "token-file", "ca-file"}
	}
	for _, name := range selecting {
		// The value may come from a variable that was set for this command only.
		if f := t.flags.Lookup(name); f.Changed || f.Value.String() != f.DefValue {
			line = append(line, "--"+name, f.Value.String())
		}
	}
	if len(words) > 1 && t.looksLikeFlag(words[0], words[1]) {
		line = append(slices.Delete(line, 2, 3), "--", words[1])
	}
	for i, word := range line {
		line[i] = show.Word(word)
	}
	return strings.Join(line, " ")
}

// looksLikeFlag reports whether an argument of a command, such as a job's key, would be mistaken for a flag.
func (t *target) looksLikeFlag(command, argument string) bool {
	cmd, _, err := t.cmd.Root().Find([]string{command})
	name, isLong := strings.CutPrefix(argument, "--")
	return err == nil && strings.HasPrefix(argument, "-") && (!isLong || cmd.Flags().Lookup(name) == nil)
}

// printReply prints the reply as JSON with --json, and otherwise prints the message.
func (t *target) printReply(reply any, format string, args ...any) error {
	if t.asJSON {
		return t.json(reply)
	}
	t.printf(format, args...)
	return nil
}

// completeJobs completes the scheduler's job keys. If it does not answer quickly, it uses the config's.
func (t *target) completeJobs(cmd *cobra.Command, args []string, typed string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 || readEnvVars(t.flags) != nil || t.connect() != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), probeTimeout)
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
