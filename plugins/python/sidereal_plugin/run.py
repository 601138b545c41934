"""What a job knows about its run, and what it can do during it."""

import hashlib
import json
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from . import command
from . import plugin_pb2 as pb
from .connection import Connection, Output, time_of, to_json
from .errors import Cancelled
from .scheduler import Scheduler

# The most that a Result's results may take. The host checks the exact limit.
MAX_RESULTS = 1 << 20
MAX_COUNT = (1 << 63) - 1


class Run:
    """One attempt of a job. All times are in UTC."""

    def __init__(self, start: pb.Start, connection: Connection) -> None:
        #: The run's id, which all its attempts share.
        self.id: str = start.run
        #: The job's key.
        self.job: str = start.job
        #: The run's partition, or "" if the job has none.
        self.partition: str = start.partition
        #: The trigger's name, or its schedule if it has none.
        self.trigger: str = start.trigger
        #: When the run was due, however late it started.
        self.scheduled_at: datetime = time_of(start, "scheduled_at") or datetime.now(timezone.utc)
        #: The trigger's scheduled times before and after that.
        self.previous_at: datetime | None = time_of(start, "previous_at")
        self.next_at: datetime | None = time_of(start, "next_at")
        #: The scheduled time of the job's last success.
        self.last_success_at: datetime | None = time_of(start, "last_success_at")
        #: Counts from 1.
        self.attempt: int = start.attempt
        #: Identifies this attempt among those of every scheduler.
        self.attempt_id: str = start.attempt_id
        #: True if the job's retry key allows no attempt after this one.
        self.last_attempt: bool = start.last_attempt
        #: True if an earlier attempt was interrupted by a crash or a shutdown.
        self.recovering: bool = start.recovering
        #: The job's timeout. The scheduler enforces it by cancelling the run.
        self.timeout: timedelta | None = start.timeout.ToTimedelta() if start.HasField("timeout") else None
        #: The folder of the jobs file, where relative paths in data should start.
        self.dir: Path = Path(os.fsdecode(start.dir))
        #: The scheduler's state folder. It is None in "sidereal try".
        self.state_dir: Path | None = _path(start.state_dir)
        #: The file that a watch trigger found.
        self.watch_file: Path | None = _path(start.watch_file)
        #: The event that started a listener.
        self.event: dict[str, Any] | None = json.loads(start.event) if start.event else None
        #: True if a listener is being asked whether the run in event may start. Return to allow it, or raise Veto.
        self.veto: bool = start.veto
        #: A W3C traceparent to pass on, or "" if the run is not traced.
        self.trace_parent: str = start.trace_parent
        #: The inputs that have a value, with their types.
        self.inputs: dict[str, Any] = {
            name: json.loads(start.inputs[name]) if is_json else start.inputs[name].decode(errors="replace")
            for name, is_json in start.input_is_json.items()
        }
        #: What the job keeps from one run to the next, up to 1 MiB as JSON. Changes are committed with the success.
        self.state: dict[str, Any] = json.loads(start.state or b"{}")
        #: What the jobs that come after this one read as ${after:JOB.NAME}. It is committed with the success.
        self.results: dict[str, str] = {}
        self.scheduler = Scheduler(connection)
        #: The run's output. In the run's own thread, sys.stdout and sys.stderr write there too.
        self.stdout = Output(connection, pb.Output.STDOUT)
        self.stderr = Output(connection, pb.Output.STDERR)
        #: Set when the run is cancelled. The job should then end within its kill_grace.
        self.cancelled: threading.Event = connection.cancelled

        self._start = start
        self._connection = connection
        # It is None after a checkpoint, because the stored state may then differ.
        self._initial_state: str | None = json.dumps(self.state)

    @property
    def idempotency_key(self) -> str:
        """The key to give a server that drops repeated requests. Each call of a veto listener has its own."""
        if not self.veto:
            return self.id
        digest = hashlib.sha256(self._start.listener.encode() + self._start.event).hexdigest()
        return f"{self.id}-veto-{digest[:16]}"

    def sleep(self, seconds: float) -> None:
        """Waits, and raises Cancelled if the run is cancelled. sleep(0) only checks for that."""
        if self.cancelled.wait(seconds):
            raise Cancelled("the run was cancelled")

    def progress(self, done: int, total: int = 0, message: str = "") -> None:
        """Reports how much of its work the run has done. total is 0 if it is not known. It never waits."""
        self._connection.report_progress(_count(done), _count(total), str(message))

    def checkpoint(self) -> None:
        """Saves state now, and returns when it is committed. It is kept whatever the run's outcome is.

        It also works after a cancellation, within the job's kill_grace. If it raises Refused, the state may or may
        not have been saved.
        """
        state = to_json(self.state)
        self._initial_state = None
        self._connection.call(pb.Call(checkpoint=pb.Checkpoint(state=state)))

    def exec(
        self, args: Sequence[str | Path], *, cwd: str | Path = ".", env: Mapping[str, str] | None = None
    ) -> None:
        """Runs a command without a shell. Its output becomes the run's. cwd is relative to dir.

        It raises CalledProcessError if the command fails. If the run is cancelled, the command's processes get SIGTERM
        and, after the job's kill_grace, SIGKILL. Any that are left when the command has ended are killed.
        """
        self.sleep(0)
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            args, cwd=self.dir / cwd, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
        )
        command.supervise(process, self._connection, self._start.cancel_grace.ToTimedelta().total_seconds())
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, args)


def success_of(run: Run, skip: bool) -> pb.Result:
    """Returns the Result of a run that did not fail. It raises an exception if the state cannot be encoded."""
    for name, value in run.results.items():
        if not isinstance(value, str):
            raise TypeError(f"the result {name} must be a str, not {type(value).__name__}")
    result = pb.Result(results=run.results, skip=skip)
    if result.ByteSize() > MAX_RESULTS:
        raise ValueError("the results are over the limit of 64 KiB; write large data to a file, and pass its path")
    try:
        if json.dumps(run.state) != run._initial_state:
            result.state = to_json(run.state)
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot save the job's state: {error}") from None
    return result


def _path(name: bytes) -> Path | None:
    return Path(os.fsdecode(name)) if name else None


def _count(value: int) -> int:
    return min(max(int(value), 0), MAX_COUNT)
