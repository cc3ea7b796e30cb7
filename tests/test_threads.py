import threading
import time

import pytest

from unbraid.threads import Job, each, one_ahead, spare_threads, together


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_nested_jobs_keep_their_order_and_their_limit(threads):
    def inner(number):
        time.sleep(0.001)
        return number, threading.get_ident()

    with spare_threads(threads), spare_threads(9):
        rows = each(lambda row: each(inner, range(row, row + 6)), range(0, 36, 6))
    numbers, idents = zip(*(cell for row in rows for cell in row), strict=True)
    assert numbers == tuple(range(36))
    assert len(set(idents)) <= threads


def test_calls_overlap():
    meeting = threading.Barrier(2, timeout=30)
    with spare_threads(2):
        assert sorted(together(meeting.wait, meeting.wait)) == [0, 1]


def test_the_first_failure_is_raised_and_only_when_no_job_runs():
    begun, ended = threading.Event(), []

    def fail():
        begun.wait(30)
        raise KeyError("first")

    def slow():
        begun.set()
        time.sleep(0.05)
        ended.append(True)
        raise ValueError("second")

    with spare_threads(2):
        with pytest.raises(KeyError, match="first"):
            together(fail, slow)
        assert ended


def test_without_spare_threads_a_job_waits_until_it_is_needed():
    calls = []
    job = Job(calls.append, "called")
    assert not calls
    job.result()
    job.result()
    assert calls == ["called"]


@pytest.mark.parametrize("threads", [1, 3])
def test_reading_ahead_passes_on_items_and_errors(threads):
    def items():
        yield from range(5)
        raise OSError("cut short")

    seen = []
    with spare_threads(threads), pytest.raises(OSError, match="cut short"):
        seen.extend(one_ahead(items()))
    assert seen == [0, 1, 2, 3, 4]
