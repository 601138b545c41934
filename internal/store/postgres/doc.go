// Package postgres is the store that the nodes of a cluster share. One schema,
// sidereal, holds any number of schedulers. Every row has its scheduler's name.
//
// A call builds a list of statements, and sends the whole transaction in one
// round trip. See transaction.go. It keeps no state in the session, so it works
// through a pooler in transaction mode. Rows are written in bulk, as one array
// for each column. See arrays.go.
//
// The statements that every run or heartbeat needs are SQL functions, which
// are defined in the folder migrations. Nodes of the previous version keep
// running during an upgrade, so a migration must keep the functions that they call.
//
// Some functions are named differently from the Go methods that call them. Sync calls
// report (steps 1 to 6), sweep (step 7) and survey (step 8), and PublishConfig calls
// propose. In the result of survey, a "letter" is an inbox entry.
package postgres
