package sdk

import (
	"cmp"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const maxErrorText = 64 << 10

// Failure is an error that tells the engine what to do next. [Permanent],
// [RetryAfter], [Unschedule], [UnscheduleAll] and [Veto] make one. It may be wrapped.
// If an error has several, the outermost one is used.
type Failure struct {
	Err        error
	Permanent  bool
	RetryAfter time.Duration
	Veto       bool
	// Unschedule and UnscheduleAll each imply Permanent.
	Unschedule, UnscheduleAll bool
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Permanent fails the run with no retry, even if it has attempts left. It returns
// nil if err is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &Failure{Err: err, Permanent: true}
}

// RetryAfter fails this attempt, and asks for the next after d in place of the
// job's own delay. It counts against retry.attempts; a job with no retry key may
// ask up to 10 times. It returns nil if err is nil.
func RetryAfter(d time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return &Failure{Err: err, RetryAfter: max(d, time.Millisecond)}
}

// Unschedule fails the run with no retry, and stops the trigger that started it, in one commit.
// A trigger that was added at run time is removed. A trigger in the jobs file stays stopped until
// "sidereal resume". If no schedule started the run, Unschedule is the same as [Permanent].
// It returns nil if err is nil.
func Unschedule(err error) error {
	if err == nil {
		return nil
	}
	return &Failure{Err: err, Permanent: true, Unschedule: true}
}

// UnscheduleAll fails the run with no retry, and stops all the job's triggers, in one commit.
// It does so by pausing the job, or only the run's partition if it has one. No trigger is
// removed, and "sidereal resume" starts them again. It returns nil if err is nil.
func UnscheduleAll(err error) error {
	if err == nil {
		return nil
	}
	return &Failure{Err: err, Permanent: true, UnscheduleAll: true}
}

// Veto is a veto listener's answer that the run must not start. Unless
// [Run.Veto] is true, it is an ordinary failure.
func Veto(reason string) error {
	return &Failure{Err: errors.New(cmp.Or(reason, "vetoed")), Veto: true}
}

// ExitStatus is the error of a command that failed in another system, such as a container.
// If the job returns it, wrapped or not, the engine adds the run's last line of output.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// failureOf converts a job's error. It calls the error's methods, so it may panic.
func failureOf(err error) *proto.Failure {
	if err == nil {
		return nil
	}
	text := cmp.Or(err.Error(), "the job failed")
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "…"
	}
	failure := &proto.Failure{Message: strings.ToValidUTF8(text, "\uFFFD")}
	_, failedHere := errors.AsType[*exec.ExitError](err)
	_, failedElsewhere := errors.AsType[ExitStatus](err)
	failure.CommandFailed = failedHere || failedElsewhere
	_, failure.MemoryExceeded = errors.AsType[memoryError](err)
	if f, ok := errors.AsType[*Failure](err); ok {
		failure.Permanent = f.Permanent
		failure.Veto = f.Veto
		if f.UnscheduleAll {
			failure.Unschedule = proto.Failure_ALL_TRIGGERS
		} else if f.Unschedule {
			failure.Unschedule = proto.Failure_TRIGGER
		}
		if f.RetryAfter > 0 {
			failure.RetryAfter = durationpb.New(f.RetryAfter)
		}
	}
	return failure
}
