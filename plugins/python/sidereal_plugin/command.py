"""Runs a command as part of a run."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from typing import IO

from . import plugin_pb2 as pb
from .connection import MAX_CHUNK, Connection
from .errors import Cancelled

# How often a command checks whether its run is cancelled, in seconds.
POLL_INTERVAL = 0.05
# How long to wait for output that a process outside the command's group keeps open, in seconds.
OUTPUT_TIMEOUT = 0.5

# The process groups of the commands in progress.
_groups: set[int] = set()


def kill_all() -> None:
    """Kills every command in progress."""
    for group in _groups.copy():
        _signal(group, signal.SIGKILL)


def supervise(process: "subprocess.Popen[bytes]", connection: Connection, grace: float) -> None:
    """Copies the output of a process that leads a group, and returns when the whole group has ended."""
    _groups.add(process.pid)
    connection.send(pb.PluginMessage(group_started=process.pid))
    copiers = [
        threading.Thread(target=_copy, args=(pipe, connection, stream), daemon=True)
        for pipe, stream in ((process.stdout, pb.Output.STDOUT), (process.stderr, pb.Output.STDERR))
    ]
    for copier in copiers:
        copier.start()
    while process.returncode is None and not connection.cancelled.is_set():
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(POLL_INTERVAL)
    cancelled = process.returncode is None
    if cancelled:
        _signal(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + grace
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(grace)
        _join(copiers, deadline)  # A shell dies at once, but its children may be cleaning up.
    _signal(process.pid, signal.SIGKILL)
    process.wait()
    _join(copiers, time.monotonic() + OUTPUT_TIMEOUT)
    _groups.discard(process.pid)
    connection.send(pb.PluginMessage(group_ended=process.pid))
    if cancelled:
        raise Cancelled("the command was stopped, because the run was cancelled")


def _copy(pipe: IO[bytes], connection: Connection, stream: pb.Output.Stream) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), MAX_CHUNK):
            connection.write(stream, chunk)


def _join(threads: list[threading.Thread], deadline: float) -> None:
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


def _signal(group: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
