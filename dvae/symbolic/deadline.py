"""When a search must stop: at a time limit, or at the first Ctrl-C."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

from dvae.errors import DvaeError

STOPS = {"time_limit": "the time limit", "interrupt": "Ctrl-C"}  # Each reason, in words.


def check_time_limit(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds <= math.inf:
        raise DvaeError(f"time_limit is {seconds}. Give a positive number of seconds.")


class Deadline:
    """Searches ask `passed()` between steps, and then return the best that they have."""

    def __init__(self, seconds: float | None = None, parent: "Deadline | None" = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._parent = parent
        self.reason: str | None = None
        """Why work was cut short, "time_limit" or "interrupt", once it has been."""

    def passed(self) -> bool:
        if self.reason is None and self._parent is not None and self._parent.passed():
            self.reason = self._parent.reason
        if self.reason is None and time.monotonic() >= self._end:
            self.reason = "time_limit"
        return self.reason is not None

    def share(self, fraction: float) -> "Deadline":
        """A deadline for one stage, which leaves the rest of the time to later stages."""
        return Deadline((self._end - time.monotonic()) * fraction, self)

    @contextlib.contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """Lets the first Ctrl-C end the search. A second one raises as usual."""
        previous = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or not callable(previous):
            yield
            return

        def stop(*_: object) -> None:
            self.reason = "interrupt"
            signal.signal(signal.SIGINT, previous)

        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
