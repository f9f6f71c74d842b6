"""How many cases of a comparison to run at once."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

_BUSIEST = 0.7
_LEAST_CPU_SECONDS = 0.005


class Overlap:
    """As many as keep this process from being busy all the time.

    Beyond that, calls queue for the processor: it gains no speed, and the queue passes for latency.
    """

    def __init__(self, most: int) -> None:
        self._most, self._running, self._started = most, 0, 0
        self._alone: deque[float] = deque(maxlen=8)
        self._cpu: deque[float] = deque(maxlen=16)
        self._cpu_so_far = time.process_time()

    def cases(self) -> int:
        # The first case also pays for imports and connections.
        if len(self._alone) < 2:
            return 1
        seconds, cpu = fmean(list(self._alone)[1:]), max(fmean(list(self._cpu)[1:]), _LEAST_CPU_SECONDS)
        return max(1, min(int(_BUSIEST * seconds / cpu), self._most))

    @contextmanager
    def case(self) -> Iterator[None]:
        alone, began = not self._running, time.monotonic()
        self._running += 1
        self._started = number = self._started + 1
        try:
            yield
        finally:
            self._running -= 1
            if alone and number == self._started:
                self._alone.append(time.monotonic() - began)
            before, self._cpu_so_far = self._cpu_so_far, time.process_time()
            self._cpu.append(self._cpu_so_far - before)
