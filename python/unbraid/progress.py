"""Progress on standard error: a bar on a terminal, an occasional plain line in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

type Advance = Callable[[float], None]

_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress(label: str, total: float, quiet: bool = False) -> Iterator[Advance]:
    """Yield `advance(amount)`, which any thread may call."""
    if quiet:
        yield lambda amount: None
    elif sys.stderr.isatty():
        with _bar(label, total) as advance:
            yield advance
    else:
        yield _LogLines(label, total).advance


@contextmanager
def _bar(label: str, total: float) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, "left", console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


class _LogLines:
    def __init__(self, label: str, total: float) -> None:
        self._label, self._total, self._done = label, total, 0.0
        self._started = self._last_line = time.monotonic()
        self._lock = threading.Lock()
        print(f"{label}: started", file=sys.stderr, flush=True)

    def advance(self, amount: float) -> None:
        with self._lock:
            self._done += amount
            now = time.monotonic()
            if 0 < self._done < self._total and now - self._last_line >= _SECONDS_BETWEEN_LINES:
                self._last_line = now
                share = self._done / self._total
                left = timedelta(seconds=round((now - self._started) * (1 - share) / share))
                print(f"{self._label}: {share:.0%}, about {left} left", file=sys.stderr, flush=True)
