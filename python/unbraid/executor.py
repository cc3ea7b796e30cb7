"""One interface for independent tasks: threads on this machine, or the workers of a Dask cluster."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from unbraid.errors import InputError, import_extra
from unbraid.resources import thread_count

#: The address of a Dask scheduler, a `distributed.Client`, or None for threads.
type Scheduler = Any

_CONNECT_SECONDS = 10
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    """Long tasks call this often. Ctrl-C reaches only the main thread, which would otherwise wait for them to end."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise CancelledError


class Executor:
    """Runs tasks on `slots` threads."""

    remote = False

    def __init__(self, slots: int) -> None:
        self.slots = slots

    def threads_per_task(self, tasks: int, cores: int | None = None) -> int:
        """Threads that each of `tasks` tasks may use inside a kernel, so that few tasks still fill the cores."""
        return 1 if self.remote else max(1, (cores or self.slots) // max(1, min(self.slots, tasks)))

    def map[Shared, Item, Result](
        self, function: Callable[[Shared, Item], Result], items: Iterable[Item], shared: Shared
    ) -> Iterator[Result]:
        """Yield `function(shared, item)` in the order of the items.

        A cluster may run a task twice, so whatever it writes must be safe to write again.
        """
        items = list(items)
        if min(self.slots, len(items)) <= 1:
            # Only the main thread receives Ctrl-C, so a lone task stays there.
            yield from map(partial(function, shared), items)
            return
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(self.slots, initializer=_abandoned.set, initargs=(abandoned,))
        try:
            yield from self._in_order(lambda item: pool.submit(function, shared, item), items)
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)

    def _in_order[Item](self, submit: Callable[[Item], Any], items: Iterable[Item]) -> Iterator[Any]:
        """Submit only a few tasks ahead of the consumer, so that memory stays flat."""
        pending: deque[Any] = deque()
        try:
            for item in items:
                pending.append(submit(item))
                if len(pending) >= 2 * self.slots:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


class _Parcel:
    """Hides a value from Dask, which would otherwise search lists, tuples and dataclasses for tasks and keys."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _deliver(parcel: _Parcel) -> _Parcel:
    return parcel


def _run_parcels[Result](function: Callable[[Any, Any], Result], shared: _Parcel, item: _Parcel) -> Result:
    return function(shared.content, item.content)


class _DaskExecutor(Executor):
    """Leaves placement, and reruns after a lost worker, to Dask."""

    remote = True

    def __init__(self, client: Any) -> None:
        # An adaptive cluster has no workers until tasks wait, so always offer it some.
        super().__init__(max(4, sum(client.nthreads().values())))
        self._client = client

    def map[Shared, Item, Result](
        self, function: Callable[[Shared, Item], Result], items: Iterable[Item], shared: Shared
    ) -> Iterator[Result]:
        # Scattered data would be lost with its worker; the result of a task is made again.
        delivered = self._submit(_deliver, _Parcel(shared))
        return self._in_order(lambda item: self._submit(_run_parcels, function, delivered, _Parcel(item)), items)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)


@contextmanager
def open_executor(threads: int | None = None, scheduler: Scheduler = None) -> Iterator[Executor]:
    """Threads by default; Dask when given a scheduler's address, or a client, which is left open."""
    if scheduler is None:
        yield Executor(thread_count(threads))
        return
    distributed = import_extra("distributed", "dask", "A scheduler")
    if isinstance(scheduler, distributed.Client):
        yield _DaskExecutor(scheduler)
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address of one that runs, "
            "as in tcp://HOST:8786."
        ) from error
    with client:
        yield _DaskExecutor(client)
