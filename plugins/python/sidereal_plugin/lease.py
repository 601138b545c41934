"""Ends leased runs when the host stops renewing their lease. See "Leases" in docs/protocol.md."""

import threading
import time
from collections.abc import Callable


def _now() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


class Lease:
    """The lease that all leased runs of the process share. Its times are in nanoseconds of CLOCK_MONOTONIC."""

    def __init__(self, exit_process: Callable[[], None]) -> None:
        self._exit_process = exit_process
        self._changed = threading.Condition()
        self._cancel_at = 0
        self._kill_at = 0
        # The cancellation event of each leased run, and whether the lease has set that event.
        self._runs: dict[threading.Event, bool] = {}
        threading.Thread(target=self._enforce, daemon=True).start()

    def renew(self, cancel_at: int, kill_at: int) -> None:
        """Never shortens the lease, because a Start and a renewal may arrive in either order."""
        with self._changed:
            if kill_at > self._kill_at:
                self._cancel_at = cancel_at
                self._kill_at = kill_at
                self._changed.notify()

    def hold(self, cancelled: threading.Event) -> bool:
        """Puts a run under the lease. It returns False if the lease has expired, and the run must not start."""
        with self._changed:
            if _now() >= self._cancel_at:
                return False
            self._runs[cancelled] = False
            self._changed.notify()
            return True

    def release(self, cancelled: threading.Event) -> bool:
        """Removes a run from the lease. It returns True if the lease has cancelled the run."""
        with self._changed:
            return self._runs.pop(cancelled, False)

    def _enforce(self) -> None:
        with self._changed:
            while True:
                now = _now()
                if not self._runs:
                    self._changed.wait()
                elif now < self._cancel_at:
                    self._changed.wait((self._cancel_at - now) / 1e9)
                elif now < self._kill_at:
                    for cancelled in self._runs:
                        self._runs[cancelled] = True
                        cancelled.set()
                    self._changed.wait((self._kill_at - now) / 1e9)
                else:
                    self._exit_process()  # The only way to kill a thread is to exit.
