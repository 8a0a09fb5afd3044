"""The progress bar of a long plain call, and the signal for its workers to stop."""

import threading
import time
from typing import Any, Self

_QUIET_SECONDS = 3  # before the bar appears


class Watch:
    """A block of work, of `total` steps. It `is_over` once the block is left, as on Ctrl-C."""

    def __init__(self, total: int, unit: str = "step") -> None:
        self.is_over, self._unit = False, unit
        self._total, self._began, self._lock = total, time.perf_counter(), threading.Lock()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.is_over = True
            if self._bar is not None:
                self._bar.close()

    def report(self, taken: int) -> None:
        """From any worker. The bar shows the one that is furthest on."""
        if time.perf_counter() - self._began < _QUIET_SECONDS:
            return
        from tqdm import tqdm  # slow to import, and seldom needed

        with self._lock:
            if self._bar is None and not self.is_over:
                self._bar = tqdm(
                    total=self._total, initial=taken, unit=self._unit, leave=False, disable=None
                )
            if not self.is_over:
                self._bar.update(max(0, taken - self._bar.n))
