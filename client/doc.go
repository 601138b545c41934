// Package client is the Go client of Sidereal's HTTP API. It also defines the
// API's requests and replies, which the server uses too.
//
// [Local] connects to the unix socket in a scheduler's state folder, and needs no
// token. [Remote] connects to the address in the config's api.listen. In a
// cluster, any node can be called.
//
// Each route is one method of [Client]. A job is named by its key, which is
// "name" or "group/name". A method that changes something returns after the
// change has been committed to the store.
//
// # Errors
//
// A request that the scheduler rejects returns an [*Error] with the HTTP status.
// A request that was never sent returns an error that wraps [ErrUnreachable]. If a
// change was sent and its result is unknown, the error's text ends in
// [MayHaveTakenEffect]. A [TriggerRequest] that has a Key is always safe to send again.
package client
