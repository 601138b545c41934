"""Sends what a run's thread prints or logs to that run's output."""

import logging
import sys
from contextvars import ContextVar
from typing import Any, TextIO, cast

from . import plugin_pb2 as pb
from .connection import Connection

current_run: ContextVar[Connection | None] = ContextVar("current_run", default=None)


class _Redirect:
    """Writes to the current run. Outside a run, it writes to the process's own stream."""

    def __init__(self, original: TextIO, stream: pb.Output.Stream) -> None:
        self._original = original
        self._stream = stream

    def write(self, text: str) -> int:
        connection = current_run.get()
        if connection is None:
            self._original.write(text)
            self._original.flush()
        else:
            connection.write(self._stream, text.encode(errors="replace"))
        return len(text)

    def writelines(self, lines: list[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


def redirect() -> None:
    """Replaces sys.stdout and sys.stderr. It also configures the logging module, unless the plugin has done that."""
    log = cast(TextIO, _Redirect(sys.stderr, pb.Output.LOG))
    logging.basicConfig(stream=log, level=logging.INFO, format="%(levelname)s %(message)s")
    sys.stdout = cast(TextIO, _Redirect(sys.stdout, pb.Output.STDOUT))
    sys.stderr = cast(TextIO, _Redirect(sys.stderr, pb.Output.STDERR))
