// Package watch implements watch triggers. It finds the files that match a job's
// globs, and reports each version of a file to the scheduler once, after the file
// has stopped changing.
//
// Each job that has a watch trigger gets a scanner on its own goroutine, so a slow
// or hanging mount delays only that job. A scan lists the matching files, and
// compares them with the seen files: those that the store already has.
//
//   - A new or changed file is pending until it has been unchanged for the trigger's
//     settle time, and no process is known to be writing it. It is then reported.
//     The scheduler queues a run and records the file as seen in one commit.
//   - A seen file that was deleted is forgotten, so that it runs again if it returns.
//     A file on a share that is not mounted must not look deleted. So a file counts as
//     deleted only if its folder is still the same folder, by device and inode.
//   - A seen file that is found under another path to the same folder does not run again.
package watch
