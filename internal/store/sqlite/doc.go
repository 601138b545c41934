// Package sqlite is the default store. It keeps everything in one database file,
// and its commits survive a loss of power.
//
// One connection, the writer, makes all commits and serves the engine's own reads.
// History is read through a pool of read-only connections. The database is in WAL
// mode, so those never block the writer. "The log" is the write-ahead log, and "the
// side files" are the log and its index.
//
// The store also handles two failures that SQLite does not:
//
//   - On a full disk, pruning must still be able to delete rows. See space.go.
//   - Another program may delete or replace the files. The store keeps them open, checks
//     them before each transaction, and rebuilds them. See pinned.go and recover.go.
package sqlite
