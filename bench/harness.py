"""What the benchmark scripts share: clocks, and one row of a results table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

UNBRAID = (sys.executable, "-m", "unbraid")
TABLE_HEAD = "| Work | Measured | Target | Met |\n|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = "" if self.met is None else "yes" if self.met else "**no**"
        return f"| {self.work} | {self.measured} | {self.target} | {verdict} |"


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.wall_seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.peak_megabytes:,.0f} MB"


# A child's peak memory starts at its parent's size, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


def measure_command(*command: object, repeats: int = 1) -> Usage:
    """Run a command to its end, as in `measure_command(*UNBRAID, "demo")`. Of several runs, the quickest counts."""

    def once() -> Usage:
        printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, command)], text=True)
        return Usage(*map(float, printed.split()))

    return min((once() for _ in range(repeats)), key=lambda usage: usage.wall_seconds)


def best_seconds(work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter) -> float:
    def once() -> float:
        started = clock()
        work()
        return clock() - started

    return min(once() for _ in range(repeats))


def best_cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    return best_seconds(work, repeats, time.process_time)


def folder_megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def data_folder() -> Path:
    if not os.environ.get("UNBRAID_DATA"):
        raise SystemExit("Set UNBRAID_DATA to the folder that holds oase/, precise/ and ancestry/.")
    return Path(os.environ["UNBRAID_DATA"]).resolve()


def main(rows: Iterable[Row]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(TABLE_HEAD)
    for row in rows:
        print(row, flush=True)
