package pluginhost

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	notAPlugin = "is it a Sidereal plugin? See docs/writing-plugins.md"

	// maxPreamble is how much a process may print before its handshake.
	maxPreamble = 64 << 10
	tailBytes   = 8 << 10
	tailLines   = 12
)

// handshakeLine is CORE|VERSION|NETWORK|ADDRESS|PROTOCOL, and perhaps more. It
// may follow output that did not end its line.
var handshakeLine = regexp.MustCompile(`1\|(\d+)\|(unix|tcp)\|([^|]+)\|(grpc|netrpc)(\|.*)?\r?\n$`)

// handshake takes a process's standard output. It picks out the handshake and
// passes on the rest, so that a stray print does no harm even at the start.
type handshake struct {
	pass    func(chunk []byte)
	pending []byte
	seen    int

	done chan struct{} // Closed once line or err is set.
	line string
	err  error
}

func newHandshake(pass func(chunk []byte)) *handshake {
	return &handshake{pass: pass, done: make(chan struct{})}
}

func (h *handshake) Write(chunk []byte) (int, error) {
	if isClosed(h.done) {
		h.pass(chunk)
		return len(chunk), nil
	}
	h.seen += len(chunk)
	h.pending = append(h.pending, chunk...)
	for !isClosed(h.done) {
		end := bytes.IndexByte(h.pending, '\n') + 1
		if end == 0 {
			break
		}
		h.take(h.pending[:end])
		h.pending = h.pending[end:]
	}
	if !isClosed(h.done) && h.seen > maxPreamble {
		h.err = fmt.Errorf("it printed %d KiB and no handshake; %s", maxPreamble>>10, notAPlugin)
		close(h.done)
	}
	if isClosed(h.done) {
		h.flush()
	}
	return len(chunk), nil
}

func (h *handshake) take(line []byte) {
	match := handshakeLine.FindSubmatch(line)
	if match == nil {
		h.pass(line)
		return
	}
	if before := line[:len(line)-len(match[0])]; len(before) > 0 {
		h.pass(before)
	}
	version, network, address, protocol := string(match[1]), string(match[2]), match[3], string(match[4])
	switch {
	case version != strconv.Itoa(proto.Version):
		h.err = fmt.Errorf("it speaks protocol version %s, and this Sidereal speaks %d; rebuild it with this version's SDK", version, proto.Version)
	case network != "unix":
		h.err = errors.New("it listens on TCP, which any local user could reach; use a unix socket in $PLUGIN_UNIX_SOCKET_DIR")
	case protocol != "grpc":
		h.err = errors.New("it speaks net/rpc; serve gRPC, as docs/protocol.md says")
	default:
		// The rest is dropped: go-plugin panics at a certificate that it did not ask for.
		h.line = fmt.Sprintf("1|%s|unix|%s|grpc\n", version, address)
	}
	close(h.done)
}

// flush passes on a line that was never finished.
func (h *handshake) flush() {
	if len(h.pending) > 0 {
		h.pass(h.pending)
	}
	h.pending = nil
}

// tail takes a process's standard error, passes it on, and keeps its end.
type tail struct {
	pass func(chunk []byte)

	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(chunk []byte) (int, error) {
	t.mu.Lock()
	t.kept = append(t.kept, chunk...)
	if extra := len(t.kept) - tailBytes; extra > 0 {
		t.kept, t.cut = t.kept[extra:], true
	}
	t.mu.Unlock()
	t.pass(chunk)
	return len(chunk), nil
}

// lastLines returns whole lines only, since part of a secret would not be masked.
func (t *tail) lastLines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimRight(string(t.kept), "\n"), "\n")
	if t.cut {
		lines = lines[1:]
	}
	return strings.ToValidUTF8(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"), "\uFFFD")
}
