package pluginhost

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	notAPluginHint = "is it a Sidereal plugin? See docs/writing-plugins.md"
	// maxBeforeHandshake is how many bytes a process may print before its handshake.
	maxBeforeHandshake = 64 << 10
)

// handshakeLine matches CORE|VERSION|NETWORK|ADDRESS|PROTOCOL and any further fields.
// It may follow other output on the same line.
var handshakeLine = regexp.MustCompile(`1\|(\d+)\|(unix|tcp)\|([^|]+)\|(grpc|netrpc)(\|.*)?\r?\n$`)

// handshakeFilter receives a process's standard output. It extracts the handshake and
// forwards the rest, so a plugin may print other things even before the handshake.
type handshakeFilter struct {
	forward func(chunk []byte)
	// partial is the output after the last newline.
	partial   []byte
	bytesSeen int

	done chan struct{} // Closed when line or err is set.
	line string
	err  error
}

func (h *handshakeFilter) Write(chunk []byte) (int, error) {
	if isClosed(h.done) {
		h.forward(chunk)
		return len(chunk), nil
	}
	h.bytesSeen += len(chunk)
	h.partial = append(h.partial, chunk...)
	for !isClosed(h.done) {
		end := bytes.IndexByte(h.partial, '\n') + 1
		if end == 0 {
			break
		}
		h.handleLine(h.partial[:end])
		h.partial = h.partial[end:]
	}
	if !isClosed(h.done) && h.bytesSeen > maxBeforeHandshake {
		h.err = fmt.Errorf("it printed %d KiB and no handshake; %s", maxBeforeHandshake>>10, notAPluginHint)
		close(h.done)
	}
	if isClosed(h.done) {
		h.flush()
	}
	return len(chunk), nil
}

func (h *handshakeFilter) handleLine(line []byte) {
	match := handshakeLine.FindSubmatch(line)
	if match == nil {
		h.forward(line)
		return
	}
	if before := line[:len(line)-len(match[0])]; len(before) > 0 {
		h.forward(before)
	}
	h.line, h.err = checkHandshake(string(match[1]), string(match[2]), string(match[3]), string(match[4]))
	close(h.done)
}

// checkHandshake validates the handshake's fields, and returns the line to give to go-plugin. The
// line omits the optional fields, because go-plugin panics on a certificate that it did not ask for.
func checkHandshake(version, network, address, protocol string) (string, error) {
	switch {
	case version != strconv.Itoa(proto.Version):
		return "", fmt.Errorf("it uses protocol version %s, and this Sidereal uses %d; rebuild it with this version's SDK", version, proto.Version)
	case network != "unix":
		return "", errors.New("it listens on TCP, which any local user could reach; use a unix socket in $PLUGIN_UNIX_SOCKET_DIR")
	case protocol != "grpc":
		return "", errors.New("it uses net/rpc; serve gRPC, as docs/protocol.md says")
	}
	return fmt.Sprintf("1|%s|unix|%s|grpc\n", version, address), nil
}

// flush forwards an unfinished line.
func (h *handshakeFilter) flush() {
	if len(h.partial) > 0 {
		h.forward(h.partial)
	}
	h.partial = nil
}
