package server

import (
	"context"
)

// ReopenSocket listens on a new socket, after the old one's file has been deleted or replaced.
func (s *Server) ReopenSocket(ctx context.Context, stateDir string) error {
	s.mu.Lock()
	s.retire(&s.socket)
	s.mu.Unlock()
	return s.ListenSocket(ctx, stateDir)
}
