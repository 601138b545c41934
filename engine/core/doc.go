// Package core is the scheduler's state machine. It decides what runs and what is recorded.
//
// The package has no clock, no goroutines and no I/O. The same inputs always lead
// to the same decisions, so the engine, the simulator and the tests all drive the same code.
//
// # Driving the core
//
// The caller loads a snapshot from the store, and then runs this loop:
//
//	state := core.New(identity, snapshot)
//	for {
//		// 1. Wait for inputs, or for state.NextWake(). Read from the store what
//		//    the methods whose names begin with Pending or Needed ask for.
//		// 2. Decide.
//		batch := state.Step(now, inputs)
//		// 3. Commit.
//		if batch.NeedsCommit {
//			batch.LoadRunInputs(readRun)
//			commit(batch.Changes)
//		}
//		// 4. Act on batch.Starts, Cancels, Audits, Events and Replies.
//	}
//
// Committing before acting keeps a scheduled time from running twice. A run's record and its trigger's
// new position are in one transaction, and no plugin sees the run before that transaction is
// committed. If a commit fails and is known not to be in the store, the caller replaces the state with
// [State.Rollback] and passes the same Inputs to Step again.
//
// A step that needs no reads may be decided while the previous one is being committed. See [State.CanStepBeforeCommit].
//
// Between steps, [State.Answer] reads the state. A State is not safe for concurrent use.
//
// # What waits to run
//
// Three things can start an attempt. The type waiter represents each of them:
//
//   - a trigger, at its next scheduled time (package cursor computes it);
//   - a run that failed, when its retry is due;
//   - the first request in a job's queue. Manual runs, timers, backfills, reruns, after and watch
//     triggers, and events for listeners are all requests. The store has the whole
//     queue. The core keeps only the first few requests in memory, and calls them the window.
//
// A waiter has a timer that expires when the waiter is due. Then dispatcher.admit either lets it start
// or returns the reason why it cannot. No other function makes that decision. A waiter that may not
// overlap a current run waits in its job's queue of blocked waiters. A waiter that a named limit
// blocks waits in that limit's queue. A waiter that needs only a slot waits in its pool's queue.
// If several waiters need the same limits and pool, only the first is in such a queue, and the
// others wait in their waiterGroup. All these queues are ordered by priority and then by age.
// Only one waiter of each job is in them, so that jobs take turns (turns.go).
//
// # Partitions and paging
//
// A partition is a job of its own inside the core (partition.go). Partitions and added triggers can
// number millions, so they are read from the store when they are needed (rows.go).
//
// # A run
//
// A run exists in memory from its first start until it has an outcome. Its
// states and their transitions are in runstate.go. Each assignment to a node has
// a [model.Ticket], and a result counts only if it carries the current ticket. A run's
// outcome, the job's new state, and any requests that the outcome triggers are committed together.
//
// # The parts
//
// State only connects the parts and calls them in order. Each part owns its data,
// and uses only parts that are listed above it.
//
//	step           the current time, the active config, the scheduler's own stored state (Ledger), and the batch
//	timers         the waiters that are not due yet
//	jobTable       jobs by key, with counters and indexes for listings
//	rowTable       which partitions and paged triggers to read, and when
//	turnTable      the waiters of each job that are behind its first
//	poolTable      thread pools, and the nodes that have slots in them
//	limitTable     named limits, with their holders, recent starts and waiters
//	runTable       unfinished runs, and how they are stored
//	triggerTable   triggers' timers, and the index of upcoming times
//	requestQueues  each job's queued requests, within a memory limit
//	healthTracker  failing, overdue and stuck jobs and triggers, and their open alerts
//	listeners      listeners, vetoes and after triggers
//	joins          after triggers that wait for several outcomes
//	repeater       reminders, and alerts that a listener failed to deliver
//	editor         changes to the definitions of jobs and triggers
//	renamer        changes of a job's key
//	reloader       changes of the active config
//	lifecycle      a run from its start to its outcome
//	recovery       restores and failovers of the store
//	dispatcher     which waiters start, and in what order
//	clockWatcher   jumps of the clock
//	sweeper        deletion of removed jobs and triggers, once their history is pruned
//	rowLoader      activation of the rows that were read
//	rowSaver       totals, wake times and eviction of rows
//	commands       changes that are requested at run time
//	reader         answers to queries
//
// # Cost
//
// No job can start while a step or an answer is computed. So the work of a step must be proportional
// to its Inputs and to what they change, and not to the number of jobs, triggers or queued requests.
// Longer work is spread over several steps. Until it is done, NextWake returns the current time, so
// that the next step follows at once. Three operations do visit every job: loading a snapshot,
// handling a restore of the store, and handling a clock jump. cost_test.go checks these bounds.
//
// # Tests
//
// Each file in testdata is a scenario with the decisions that it must lead to.
// To add one, write its commands, run the tests with -update, and review the result.
package core
