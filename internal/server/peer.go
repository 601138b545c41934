package server

import (
	"errors"
	"net"
	"os/user"
	"strconv"
	"sync"
)

// peerListener accepts connections on a unix socket, and identifies the user at the other end of each.
type peerListener struct {
	net.Listener
	// names caches the name of each user id.
	names sync.Map
}

func (l *peerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if unixConn, ok := conn.(*net.UnixConn); ok && err == nil {
		return peerConn{unixConn, l}, nil
	}
	return conn, err
}

// userName returns the user's name, or else the id.
func (l *peerListener) userName(uid uint32) string {
	if name, ok := l.names.Load(uid); ok {
		return name.(string)
	}
	name := strconv.FormatUint(uint64(uid), 10)
	if found, err := user.LookupId(name); err == nil {
		name = found.Username
	}
	l.names.Store(uid, name)
	return name
}

// peerConn gives its peer's user as its remote address, which package http passes on in Request.RemoteAddr.
type peerConn struct {
	*net.UnixConn
	listener *peerListener
}

func (c peerConn) RemoteAddr() net.Addr {
	name := "unknown user"
	if uid, err := c.uid(); err == nil {
		name = "user " + c.listener.userName(uid)
	}
	return &net.UnixAddr{Net: "unix", Name: name}
}

func (c peerConn) uid() (uid uint32, err error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { uid, err = peerUID(int(fd)) })
	return uid, errors.Join(err, controlErr)
}
