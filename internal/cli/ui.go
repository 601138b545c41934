package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/cli/ui"
)

// signIn is the output of ui --json.
type signIn struct {
	URL string `json:"url"`
}

func newUI(c *console) *cobra.Command {
	t := &target{console: c}
	var port uint
	cmd := t.command(&cobra.Command{
		Use:   "ui",
		Short: "Serve the dashboard, and print a link that signs in",
		Long: `Serve the dashboard on this machine's loopback address until Ctrl-C. This works
even if the scheduler has no TCP port. Anyone who has the link gets your access
for as long as this command runs.`,
		Example: `  sidereal ui
  ssh -tL 7500:127.0.0.1:7500 web-1 sidereal ui --port 7500 -f /etc/sidereal`,
		Args: expectArgs(),
	}, func(ctx context.Context, _ []string) error { return t.serveUI(ctx, port) })
	cmd.Flags().UintVar(&port, "port", 0, "listen on this `PORT` (default: any free port)")
	return cmd
}

func (t *target) serveUI(ctx context.Context, port uint) error {
	if port > math.MaxUint16 {
		return usagef("--port is %d; give one up to %d", port, math.MaxUint16)
	}
	t.disableTimeout()
	checkCtx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	if _, err := t.client.Config(checkCtx); err != nil {
		return err
	}
	token := rand.Text()
	handler, err := ui.Handler(t.client, token, t.explainError)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("%w; give another --port", err)
	}
	defer listener.Close()
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	link := fmt.Sprintf("http://%s/#token=%s", listener.Addr(), token)
	if err := errors.Join(t.printReply(signIn{link}, "%s", link), t.out.Flush()); err != nil {
		return err
	}
	t.note("Open that link to sign in. Ctrl-C stops the dashboard, but not the scheduler.")
	server := &http.Server{Handler: handler, ReadHeaderTimeout: replyTimeout}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
