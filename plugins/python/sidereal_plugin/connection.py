"""One run's connection to the host."""

import io
import itertools
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime, timezone
from typing import Any

from . import plugin_pb2 as pb
from .errors import Cancelled, Refused, to_text

# gRPC uses much more memory for a larger Output message.
MAX_CHUNK = 31 << 10
# The size limit of a state, and of the JSON in a call.
MAX_JSON = 1 << 20
# The shortest time between two progress messages, in seconds.
PROGRESS_DELAY = 0.2


def to_json(value: Any) -> bytes:
    """Encodes a value. It checks the size, because gRPC closes a stream if a message is too large."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode()
    if len(text) > MAX_JSON:
        raise ValueError("the JSON is over the limit of 1 MiB; keep large things in a file or a database")
    return text


def time_of(message: Any, field: str) -> datetime | None:
    """Returns a message's timestamp in UTC, or None if it is not set."""
    if not message.HasField(field):
        return None
    value: datetime = getattr(message, field).ToDatetime()
    return value.replace(tzinfo=timezone.utc)


class Connection:
    """Sends a run's messages. It closes with the result, so that no thread can write into the stream's next run."""

    def __init__(self, send: Callable[[pb.PluginMessage], None]) -> None:
        self.cancelled = threading.Event()
        self._send = send
        self._send_lock = threading.Lock()
        self._ended = False

        self._lock = threading.Lock()  # Guards the fields below.
        self._closed = False
        self._call_ids = itertools.count(1)
        self._calls: dict[int, tuple[pb.Reply, Future[pb.Reply]]] = {}
        self._progress: tuple[int, int, str] | None = None
        self._sending_progress = False

    def send(self, message: pb.PluginMessage) -> bool:
        """Sends a message, unless the run has ended. It waits if the host is behind."""
        with self._send_lock:
            if self._ended:
                return False
            self._ended = message.HasField("result")
            self._send(message)
            return True

    def write(self, stream: pb.Output.Stream, data: bytes) -> None:
        for start in range(0, len(data), MAX_CHUNK):
            self.send(pb.PluginMessage(output=pb.Output(stream=stream, chunk=data[start:start + MAX_CHUNK])))

    def call(self, call: pb.Call) -> pb.Reply:
        """Sends a call, and waits for its reply. The host answers every call, also after a cancellation."""
        if call.ByteSize() > 2 * MAX_JSON:
            raise ValueError("the request is over the limit of 1 MiB")
        answer: Future[pb.Reply] = Future()
        with self._lock:
            if self._closed:
                raise Cancelled("the run has ended")
            call.id = next(self._call_ids)
            self._calls[call.id] = (pb.Reply(), answer)
        if not self.send(pb.PluginMessage(call=call)):
            raise Cancelled("the run has ended")
        reply = answer.result()
        if reply.error:
            raise Refused(reply.error)
        return reply

    def deliver(self, part: pb.Reply) -> None:
        """Takes a reply from the host. A long reply has several parts."""
        with self._lock:
            if part.id not in self._calls:
                return
            reply, answer = self._calls[part.id]
            reply.MergeFrom(part)
            if not part.more:
                del self._calls[part.id]
                answer.set_result(reply)

    def close(self) -> None:
        """Cancels the run and its calls, because the host has closed the stream."""
        self.cancelled.set()
        with self._lock:
            self._closed = True
            for _, answer in self._calls.values():
                answer.set_exception(Cancelled("the scheduler has closed the run's stream"))
            self._calls.clear()

    def report_progress(self, done: int, total: int, message: str) -> None:
        """Replaces the report that waits to be sent."""
        with self._lock:
            self._progress = (done, total, message)
            if not self._sending_progress:
                self._sending_progress = True
                threading.Thread(target=self._send_progress, daemon=True).start()

    def _send_progress(self) -> None:
        while True:
            with self._lock:
                report = self._progress
                self._progress = None
                self._sending_progress = report is not None
            if report is None:
                return
            done, total, message = report
            self.send(pb.PluginMessage(progress=pb.Progress(done=done, total=total, message=to_text(message))))
            time.sleep(PROGRESS_DELAY)


class Output(io.TextIOBase):
    """A text file that writes to one of a run's output streams."""

    def __init__(self, connection: Connection, stream: pb.Output.Stream) -> None:
        self._connection = connection
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        self._connection.write(self._stream, text.encode(errors="replace"))
        return len(text)
