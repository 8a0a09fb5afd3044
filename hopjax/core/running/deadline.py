"""When a solver should hand back its best answer so far: at a time limit, or on Ctrl-C."""

import math
import signal
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from hopjax.core.inputs.checks import as_numbers, require

_running: set["Deadline"] = set()


class Deadline:
    """A block of work. Inside it a first Ctrl-C only sets `is_interrupted`, and a second raises."""

    def __init__(self, time_limit: float | None) -> None:
        limit = as_numbers("time_limit", math.inf if time_limit is None else time_limit)
        require(limit.ndim == 0 and limit > 0, f"time_limit must be above zero, not {time_limit}.")
        self.seconds, self.is_interrupted = float(limit), False
        self._began, self._handler = time.perf_counter(), None

    def __enter__(self) -> Self:
        _running.add(self)
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._handler = signal.signal(signal.SIGINT, _on_ctrl_c)  # type: ignore[assignment]
        return self

    def __exit__(self, error: Any, *_: object) -> None:
        _running.discard(self)
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
            if self.is_interrupted and error is None:
                warnings.warn("Interrupted. This is the best answer so far.", stacklevel=3)

    @property
    def elapsed(self) -> float:
        """Seconds, without those that were `paused`."""
        return time.perf_counter() - self._began

    @property
    def left(self) -> float:
        """Seconds, which may be infinite or negative."""
        return 0.0 if self.is_interrupted else self.seconds - self.elapsed

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For compiling, which does not count."""
        began = time.perf_counter()
        yield
        self._began += time.perf_counter() - began


def interrupt_solvers() -> bool:
    """Ask every running solver for its best answer. False if there is none that was not asked."""
    unasked = [deadline for deadline in list(_running) if not deadline.is_interrupted]
    for deadline in unasked:
        deadline.is_interrupted = True
    return bool(unasked)


def _on_ctrl_c(*_: object) -> None:
    if not interrupt_solvers():
        raise KeyboardInterrupt
