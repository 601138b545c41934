"""A run's calls to the scheduler."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from . import plugin_pb2 as pb
from .connection import Connection, time_of, to_json


@dataclass(frozen=True)
class TriggerInfo:
    """One of a job's triggers. description is its schedule in words. added means that it is not in the jobs file."""

    name: str
    description: str
    next: datetime | None
    added: bool


@dataclass(frozen=True)
class JobInfo:
    """A job, as Scheduler.jobs lists it."""

    key: str
    description: str
    plugin: str
    paused: bool
    triggers: list[TriggerInfo]


def _in_utc(time: datetime) -> datetime:
    if time.utcoffset() is None:
        raise ValueError(f"the time {time} has no time zone; give it one, as in datetime.now(timezone.utc)")
    return time.astimezone(timezone.utc)


class Scheduler:
    """Each change is validated at once, and raises Refused if it is invalid. It is applied if the run succeeds."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def jobs(self) -> list[JobInfo]:
        """Lists every job."""
        jobs = []
        for job in self._connection.call(pb.Call(list_jobs=pb.ListJobs())).jobs:
            triggers = [TriggerInfo(t.name, t.description, time_of(t, "next"), t.added) for t in job.triggers]
            jobs.append(JobInfo(job.key, job.description, job.plugin, job.paused, triggers))
        return jobs

    def enqueue(
        self,
        job: str,
        *,
        inputs: Mapping[str, Any] | None = None,
        at: datetime | None = None,
        key: str = "",
        trigger: str = "",
    ) -> None:
        """Queues one run of a job, for now or for the time at. If that job is paused, the run waits.

        A queued run with the same key is replaced. If a run with that key has started, nothing is queued.
        trigger names the trigger whose data the run gets, if each of the job's triggers has its own data.
        """
        request = pb.Enqueue(job=job, inputs=to_json(dict(inputs or {})), key=key, trigger=trigger)
        if at is not None:
            request.at.FromDatetime(_in_utc(at))
        self._connection.call(pb.Call(enqueue=request))

    def add_trigger(self, job: str, name: str, **keys: Any) -> None:
        """Gives a job a trigger. The keys are those of a trigger in a jobs file, such as cron, at and inputs."""
        for key, value in keys.items():
            if isinstance(value, datetime):
                keys[key] = _in_utc(value).isoformat()
        self._connection.call(pb.Call(add_trigger=pb.AddTrigger(job=job, trigger=to_json(keys | {"name": name}))))

    def remove_trigger(self, job: str, name: str) -> None:
        """Removes one of a job's triggers."""
        self._connection.call(pb.Call(remove_trigger=pb.RemoveTrigger(job=job, trigger=name)))
