"""The plugin's side of docs/protocol.md."""

import contextlib
import dataclasses
import inspect
import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn, Protocol

import grpc

from . import command, stdio
from . import plugin_pb2 as pb
from .connection import Connection
from .errors import Error, Skip, failure_of
from .lease import Lease
from .run import Run, success_of
from .schema import decode, schema_of

# These belong to the plugin's start, so commands must not inherit them.
STARTUP_VARIABLES = (
    "SIDEREAL_PLUGIN",
    "SIDEREAL_LIFELINE_FD",
    "SIDEREAL_PLUGIN_DIR",
    "SIDEREAL_TEMP_PREFIX",
    "PLUGIN_MIN_PORT",
    "PLUGIN_MAX_PORT",
    "PLUGIN_PROTOCOL_VERSIONS",
    "PLUGIN_UNIX_SOCKET_DIR",
)
# Each open stream uses a thread. The host opens one stream for each concurrent run.
MAX_STREAMS = 10_000


class Job(Protocol):
    """A dataclass whose fields are the job's data."""

    def run(self, run: Run) -> None:
        """Does one run. An exception fails that run alone."""


def serve(job: type[Job], *, version: str = "") -> NoReturn:
    """Runs the program as a plugin with one job. The records of its runs name the version."""
    _serve({"": job}, version)


def serve_all(job_types: Mapping[str, type[Job]], *, version: str = "") -> NoReturn:
    """Runs the program as a plugin with several job types. A job selects one with "plugin: NAME/TYPE"."""
    if not job_types or "" in job_types:
        sys.exit('serve_all needs job types that have names, such as {"invoice": Invoice}')
    _serve(job_types, version)


def _serve(job_types: Mapping[str, type[Job]], version: str) -> NoReturn:
    if os.environ.get("SIDEREAL_PLUGIN") != "job":
        sys.exit(
            "this is a Sidereal plugin, which the scheduler starts: "
            'put it in the plugin folder as sidereal-plugin-NAME, and give a job "plugin: NAME"'
        )
    try:
        description = _describe(job_types, version)
    except TypeError as error:
        sys.exit(f"cannot describe the job: {error}")
    lifeline = int(os.environ["SIDEREAL_LIFELINE_FD"])
    os.set_inheritable(lifeline, False)
    path = os.path.join(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "socket")
    for name in STARTUP_VARIABLES:
        os.environ.pop(name, None)
    # A service manager may signal every process at once. Only the host should stop the plugin.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    stdio.redirect()

    lease = Lease(lambda: _exit(1))
    methods = {
        "Describe": grpc.unary_unary_rpc_method_handler(
            lambda *_: description, pb.DescribeRequest.FromString, pb.Description.SerializeToString
        ),
        "Work": grpc.stream_stream_rpc_method_handler(
            lambda messages, _: _Stream(job_types, lease).serve(messages),
            pb.HostMessage.FromString,
            pb.PluginMessage.SerializeToString,
        ),
    }
    # Health checks get gRPC's own UNIMPLEMENTED, which the host accepts.
    handler = grpc.method_handlers_generic_handler("sidereal.plugin.v1.Plugin", methods)
    server = grpc.server(ThreadPoolExecutor(MAX_STREAMS), [handler])
    server.add_insecure_port("unix:" + path)
    server.start()
    print(f"1|1|unix|{path}|grpc")

    with contextlib.suppress(OSError), open(lifeline, "rb") as lines:
        for line in lines:
            if renewal := re.fullmatch(rb"lease (\d+) (\d+)\n", line):
                lease.renew(int(renewal[1]), int(renewal[2]))
    _exit(0)


def _exit(status: int) -> NoReturn:
    command.kill_all()
    os._exit(status)  # sys.exit would wait for the streams' threads.


def _describe(job_types: Mapping[str, type[Job]], version: str) -> pb.Description:
    description = pb.Description(version=version, holds_lease=True)
    for name, job in job_types.items():
        if not isinstance(job, type) or not dataclasses.is_dataclass(job):
            raise TypeError(f"{job!r} is not a dataclass; pass the class, and decorate it with @dataclass")
        method = getattr(job, "run", None)
        if not callable(method) or inspect.iscoroutinefunction(method) or inspect.isgeneratorfunction(method):
            raise TypeError(f"{job.__name__} needs an ordinary method run(self, run), without async or yield")
        schema = json.dumps(schema_of(job))
        if name:
            description.job_types.append(pb.JobType(name=name, schema=schema))
        else:
            description.schema = schema
    return description


class _Stream:
    """One Work stream, which carries one run at a time."""

    def __init__(self, job_types: Mapping[str, type[Job]], lease: Lease) -> None:
        self._job_types = job_types
        self._lease = lease
        # A job that prints faster than the host reads must wait. None ends the stream.
        self._outgoing: queue.Queue[pb.PluginMessage | None] = queue.Queue(maxsize=16)
        self._closed = threading.Event()

    def serve(self, messages: Iterator[pb.HostMessage]) -> Iterator[pb.PluginMessage]:
        threading.Thread(target=self._read, args=(messages,), daemon=True).start()
        try:
            yield from iter(self._outgoing.get, None)
        finally:
            self._closed.set()

    def _send(self, message: pb.PluginMessage | None) -> None:
        while not self._closed.is_set():
            with contextlib.suppress(queue.Full):
                return self._outgoing.put(message, timeout=1)

    def _read(self, messages: Iterator[pb.HostMessage]) -> None:
        """Has its own thread, so that a Cancel is seen during a run."""
        connection = Connection(self._send)
        with contextlib.suppress(grpc.RpcError):  # The host has ended the stream.
            for message in messages:
                kind = message.WhichOneof("kind")
                if kind == "start":
                    connection = Connection(self._send)
                    threading.Thread(target=self._run, args=(message.start, connection), daemon=True).start()
                elif kind == "cancel":
                    connection.cancelled.set()
                elif kind == "reply":
                    connection.deliver(message.reply)
        connection.close()
        self._send(None)

    def _run(self, start: pb.Start, connection: Connection) -> None:
        """Does one run, and sends exactly one result."""
        result = pb.Result(failure=pb.Failure(message="the scheduler's lease ran out", lease_expired=True))
        self._lease.renew(start.lease.cancel_at, start.lease.kill_at)
        if not start.HasField("lease") or self._lease.hold(connection.cancelled):
            result = self._call_job(start, connection)
            if self._lease.release(connection.cancelled) and result.HasField("failure"):
                result.failure.lease_expired = True
        connection.send(pb.PluginMessage(result=result))

    def _call_job(self, start: pb.Start, connection: Connection) -> pb.Result:
        stdio.current_run.set(connection)
        try:
            if start.job_type not in self._job_types:
                raise Error(f'the plugin has no job type "{start.job_type}"')
            job: Job = decode(self._job_types[start.job_type], json.loads(start.data or b"{}"))
            run = Run(start, connection)
            try:
                job.run(run)
            except Skip:
                return success_of(run, skip=True)
            return success_of(run, skip=False)
        except BaseException as error:  # This includes the SystemExit of sys.exit.
            if not isinstance(error, Error | subprocess.CalledProcessError):
                traceback.print_exc()
            return pb.Result(failure=failure_of(error))
