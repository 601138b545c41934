#!/usr/bin/python3
"""A plugin on the Python SDK, which does what its data says."""

import logging
import os
import sys
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Literal

sys.path.insert(0, os.environ["SIDEREAL_PLUGIN_DIR"])

import sidereal_plugin as sdk  # noqa: E402


@dataclass
class Target:
    host: str
    port: int = field(default=80, metadata={"minimum": 1})


@dataclass
class Typed:
    targets: list[Target]
    fallback: Target | None = None
    format: Literal["csv", "json"] = "csv"
    ratio: float = 0.5

    def run(self, run: sdk.Run) -> None:
        print(self, run.partition, run.inputs)
        logging.warning("low")


@dataclass
class Probe:
    do: str

    def run(self, run: sdk.Run) -> None:
        getattr(self, self.do)(run)

    def calls(self, run: sdk.Run) -> None:
        at = datetime(2027, 3, 1, 10, tzinfo=timezone(timedelta(hours=1)))
        jobs = run.scheduler.jobs()
        print(len(jobs), jobs[-1].key, jobs[-1].triggers[0].next)
        run.scheduler.add_trigger("job", "again", at=at)
        run.scheduler.enqueue("mail", inputs={"id": 42}, at=at, key="k")
        try:
            run.scheduler.remove_trigger("job", "old")
        except sdk.Refused as error:
            print(error)
        run.state["n"] = 1
        run.checkpoint()
        run.state["n"] = 2
        run.results["file"] = "a.csv"
        raise sdk.Skip

    def report(self, run: sdk.Run) -> None:
        for done in range(1, 1001):
            run.progress(done, 1000, "rows")
        try:
            run.sleep(600)
        finally:
            run.state["stopped"] = True
            run.checkpoint()

    def command(self, run: sdk.Run) -> None:
        run.exec(["sh", "-c", "echo out$SIDEREAL_PLUGIN; exit 3"])

    def slow_command(self, run: sdk.Run) -> None:
        run.exec(["sh", "-c", "sleep 600 & echo $$ $!; wait"])

    def ignore_cancel(self, run: sdk.Run) -> None:
        print(os.getpid())
        time.sleep(600)

    def crash(self, run: sdk.Run) -> None:
        raise KeyError("id")

    def exit(self, run: sdk.Run) -> None:
        sys.exit(3)

    def bad_state(self, run: sdk.Run) -> None:
        run.state["ids"] = {1}

    def retry(self, run: sdk.Run) -> None:
        raise sdk.RetryAfter(90, "busy")

    def unschedule(self, run: sdk.Run) -> None:
        raise sdk.Unschedule("gone")

    def unschedule_all(self, run: sdk.Run) -> None:
        raise sdk.UnscheduleAll("gone")


sdk.serve_all({"typed": Typed, "probe": Probe}, version="1.2")
