"""The SDK for a Sidereal plugin in Python.

A job is a dataclass with a run method, and a plugin is a program that serves one:

    @dataclass
    class Greet:
        name: str = "world"

        def run(self, run: Run) -> None:
            print("hello,", self.name)

    serve(Greet)

Each run gets a new instance, filled from the job's data, and its own thread. The fields' types give the plugin its
JSON Schema. A run succeeds by returning, and fails by raising an exception.
"""

from .errors import Cancelled, Permanent, Refused, RetryAfter, Skip, Unschedule, UnscheduleAll, Veto
from .run import Run
from .scheduler import JobInfo, Scheduler, TriggerInfo
from .server import Job, serve, serve_all

__all__ = [
    "Cancelled",
    "Job",
    "JobInfo",
    "Permanent",
    "Refused",
    "RetryAfter",
    "Run",
    "Scheduler",
    "Skip",
    "TriggerInfo",
    "Unschedule",
    "UnscheduleAll",
    "Veto",
    "serve",
    "serve_all",
]
