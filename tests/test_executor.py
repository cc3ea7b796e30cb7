import operator
import os
import socket
import threading
import time
from concurrent.futures import CancelledError

import pytest

from unbraid import InputError, executor
from unbraid.executor import open_executor


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_keep_the_order(threads):
    with open_executor(threads) as pool:
        assert list(pool.map(operator.mul, range(20), 3)) == list(range(0, 60, 3))


def test_a_failure_stops_the_remaining_tasks():
    started = []

    def task(shared, item):
        started.append(item)
        raise InputError("bad")

    with open_executor(2) as pool, pytest.raises(InputError, match="bad"):
        list(pool.map(task, range(100), None))
    assert len(started) <= 4


def test_a_cluster_survives_the_death_of_a_worker(start_cluster, tmp_path):
    def task(marker, item):
        if item == 5 and not marker.exists():
            marker.touch()
            os._exit(1)
        return item * item

    with start_cluster() as cluster, open_executor(scheduler=cluster.scheduler_address) as pool:
        assert list(pool.map(task, range(12), tmp_path / "died")) == [item * item for item in range(12)]
    assert (tmp_path / "died").exists()


def test_a_silent_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(executor, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler"), open_executor(scheduler=address):
            pass


def test_a_long_task_is_stopped_when_its_result_is_no_longer_wanted():
    begun, stopped = threading.Event(), []

    def task(shared, item):
        if item == 0:
            begun.wait(30)
            raise KeyboardInterrupt
        begun.set()
        try:
            for _ in range(3000):
                executor.stop_if_abandoned()
                time.sleep(0.01)
        except CancelledError:
            stopped.append(item)

    with open_executor(2) as pool, pytest.raises(KeyboardInterrupt):
        list(pool.map(task, range(2), None))
    assert stopped == [1]
