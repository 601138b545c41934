// Package worker executes the runs of one node. It implements engine.Runner.
//
// The engine calls [Worker.Start] after it has recorded a run as started. The worker
// handles the run on its own goroutine, and reports one result. It stores nothing
// and decides nothing: retries, overlap and follow-up runs belong to the engine.
//
// A Start is either one attempt of a job, or a request to ask the job's veto
// listeners. Each of these makes one or more calls to a plugin. A call:
//
//  1. gets the plugin version that belongs to the run's config;
//  2. renders the job's data as JSON, and resolves its references;
//  3. sends it to the plugin, and enforces the job's timeout;
//  4. masks the output, logs it, and keeps its beginning and end for the history;
//  5. converts the plugin's result to a model.Result.
//
// The job's new state, its queued runs and its changes to triggers are part of that
// result, so the engine commits them together with the success. A checkpoint and a
// progress report are commands, which carry the run's ticket.
//
// Secrets are resolved here, as late as possible, and must never reach the store or
// the log. Package secret masks them in output and errors. A state or a trigger
// that contains one is refused.
package worker
