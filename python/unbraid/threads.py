"""Spare threads for the steps around the models: reading, summarising and writing.

NumPy, Arrow and the decompressors release the GIL, so independent steps overlap. Work that no spare thread has begun
is done by the thread that needs it. So jobs may start jobs, and outside `spare_threads` all of this is a plain call.
"""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from importlib import import_module
from typing import Any

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("spare_threads", default=None)
_settled: ContextVar[bool] = ContextVar("threads_settled", default=False)


@contextmanager
def spare_threads(threads: int) -> Iterator[None]:
    """Let jobs use `threads` threads, this one included. Within another such block, that one's limit holds."""
    with ExitStack() as stack:
        if not _settled.get():
            stack.callback(_settled.reset, _settled.set(True))
            if threads > 1:
                # Libraries change the warning filters for a moment, and two threads can leave such a change behind.
                stack.enter_context(warnings.catch_warnings())
                pool = ThreadPoolExecutor(threads - 1)
                stack.callback(pool.shutdown, cancel_futures=True)
                stack.callback(_pool.reset, _pool.set(pool))
        yield


class Job[Result]:
    """A call that a spare thread may make before its result is needed."""

    def __init__(self, function: Callable[..., Result], *arguments: Any) -> None:
        self._calls = [partial(function, *arguments)]  # popped, so that a finished job does not hold its arguments
        self._claim = threading.Lock()
        self._outcome: Future[Result] = Future()
        pool = _pool.get()
        self._helper = None if pool is None else pool.submit(copy_context().run, self.run_unless_begun)

    def run_unless_begun(self) -> None:
        if self._claim.acquire(blocking=False):
            try:
                self._outcome.set_result(self._calls.pop()())
            except Exception as error:
                self._outcome.set_exception(error)

    def result(self) -> Result:
        self.run_unless_begun()
        return self._outcome.result()

    def cancel(self) -> None:
        """Drop the call, or wait until it ends: it may be writing to a folder that is about to be removed."""
        if not self._claim.acquire(blocking=False) and self._helper is not None and not self._helper.cancel():
            wait([self._helper])


def each[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order. This thread takes the first, so put the longest there."""
    items = list(items)
    if _pool.get() is None or len(items) < 2:
        return list(map(function, items))
    jobs = [Job(function, item) for item in items[1:]]
    try:
        first = function(items[0])
        for job in jobs:
            job.run_unless_begun()
        return [first, *(job.result() for job in jobs)]
    finally:
        for job in jobs:
            job.cancel()


def together(*calls: Callable[[], Any]) -> list[Any]:
    """The results of independent calls, of which the first is the longest."""
    return each(lambda call: call(), calls)


def one_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Make each item while the caller works on the one before. None of them may be None."""
    job: Job[Item | None] = Job(next, items, None)
    try:
        while (item := job.result()) is not None:
            job = Job(next, items, None)
            yield item
    finally:
        job.cancel()


@contextmanager
def importing_ahead(*modules: str) -> Iterator[None]:
    """Load slow libraries on a spare thread, if there is one, for the steps after this block.

    Those wait for it, because two threads that import one package by different routes can see it half made.
    """
    job = Job(lambda: list(map(import_module, modules)))
    try:
        yield
    finally:
        job.cancel()
