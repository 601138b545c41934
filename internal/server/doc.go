// Package server serves the HTTP API on a unix socket and, if configured, on a TCP port.
// It deals only with HTTP. Package service implements the operations.
//
// A request passes through these stages:
//
//  1. auth.go identifies the caller and checks its access. Anyone who can open the
//     socket has full access. On TCP, the bearer token decides. access.go says what each route needs.
//  2. budget.go waits until there is memory for the request and its reply.
//  3. routes.go decodes and validates the request with huma, and calls the service.
//     node.go has the routes that are about this process and not the whole scheduler.
//  4. mask.go hides secrets in the reply.
//
// Events and followed output are sent as server-sent events (stream.go). A slow
// client never delays the scheduler: it loses events, or is disconnected.
package server
