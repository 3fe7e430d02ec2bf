"""The limit on a caller's requests. Each API process counts for itself."""

import math
import threading
import time
from collections.abc import Callable, Hashable

from app.engine.cache import Recent
from app.service.errors import ServiceError

BURST_SECONDS = 2.0


class TooManyRequests(ServiceError):
    def __init__(self, per_second: float, wait: float) -> None:
        super().__init__(f"Too many requests: the limit is {per_second:g} a second.", "HTTPTooManyRequests", 429)
        self.retry_after = math.ceil(wait)


class RateLimit:
    """A token bucket for each caller. A rate of 0 is no limit."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._clock = per_second, clock
        self._capacity = max(1.0, per_second * BURST_SECONDS)
        self._buckets: Recent[tuple[float, float]] = Recent(10_000)
        self._lock = threading.Lock()

    def admit(self, caller: Hashable) -> None:
        if not self._rate:
            return
        with self._lock:
            now = self._clock()
            left, since = self._buckets.get(caller) or (self._capacity, now)
            left = min(self._capacity, left + (now - since) * self._rate)
            if left < 1:
                raise TooManyRequests(self._rate, (1 - left) / self._rate)
            self._buckets.put(caller, (left - 1, now))
