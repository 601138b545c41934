"""The exceptions that decide a run's outcome, and those that the SDK raises."""

import subprocess
from datetime import timedelta

from . import plugin_pb2 as pb

MAX_MESSAGE = 16 << 10


class Error(Exception):
    """The base of the SDK's exceptions. They are reported without a traceback."""


class Skip(Error):
    """The run has nothing to do. It counts as a success, but starts no job that comes after it."""


class Permanent(Error):
    """Fails the run with no retry, even if it has attempts left."""


class Unschedule(Permanent):
    """Fails the run with no retry, and stops the trigger that started it."""


class UnscheduleAll(Permanent):
    """Fails the run with no retry, and pauses its job, or only its partition if it has one."""


class RetryAfter(Error):
    """Fails this attempt, and asks for the next one after a delay. A number is in seconds."""

    def __init__(self, delay: timedelta | float, message: str) -> None:
        super().__init__(message)
        self.delay = delay if isinstance(delay, timedelta) else timedelta(seconds=delay)


class Veto(Error):
    """A veto listener's answer that the run must not start. In a job, it is an ordinary failure."""


class Cancelled(Error):
    """The run was cancelled, for example by its timeout or by a shutdown."""


class Refused(Error):
    """The scheduler refused a call. The message says why."""


def to_text(text: str) -> str:
    """Shortens text, and replaces the characters that UTF-8 cannot encode."""
    return text[:MAX_MESSAGE].encode(errors="replace").decode()


def failure_of(error: BaseException) -> pb.Failure:
    """Converts the exception that ended a run."""
    message = str(error)
    if isinstance(error, subprocess.CalledProcessError):
        # Its own message has the command's arguments, which may be long or private.
        status = error.returncode
        message = f"exit status {status}" if status > 0 else f"killed by signal {-status}"
        return pb.Failure(message=message, command_failed=True)
    if not message or not isinstance(error, Error):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    failure = pb.Failure(message=to_text(message), permanent=isinstance(error, Permanent), veto=isinstance(error, Veto))
    if isinstance(error, RetryAfter):
        failure.retry_after.FromTimedelta(max(error.delay, timedelta(milliseconds=1)))
    elif isinstance(error, UnscheduleAll):
        failure.unschedule = pb.Failure.ALL_TRIGGERS
    elif isinstance(error, Unschedule):
        failure.unschedule = pb.Failure.TRIGGER
    return failure
