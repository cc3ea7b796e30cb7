"""Whole fits: PRECISE beside scikit-learn's FastICA, the basic model, scaling, and a 20,000 x 2,000 table.

python bench/speed_fit.py [precise] [basic] [scaling] [large]
"""

import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from harness import UNBRAID, Row, Usage, best_cpu_seconds, data_folder, folder_megabytes, main, measure_command
from unbraid import ica

RESTARTS, TIMED_RESTARTS = 100, 3


def fit(table: Path, out: Path, *options: object) -> Usage:
    return measure_command(*UNBRAID, "ica", "fit", table, "--out", out, "--force", "--quiet", *options)


def restart_seconds(table: Path) -> float:
    """The mean CPU time of one restart of the standard pipeline."""
    from sklearn.decomposition import FastICA

    values = pd.read_csv(table, index_col=0).to_numpy()

    def restarts() -> None:
        for seed in range(TIMED_RESTARTS):
            FastICA(200, whiten="arbitrary-variance", tol=1e-6, max_iter=10_000, random_state=seed).fit(values)

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return best_cpu_seconds(restarts, 1) / TIMED_RESTARTS


def precise(scratch: Path) -> Iterator[Row]:
    table, out = data_folder() / "precise/X.csv.gz", scratch / "precise"
    two, one = (fit(table, out, "--threads", threads) for threads in (2, 1))
    written = folder_megabytes(out)
    met = two.wall_seconds <= 120 and two.peak_megabytes <= 1000 and written <= 100
    yield Row("Default `fit` of PRECISE, two threads", f"{two}; writes {written:.0f} MB", "120 s, 1 GB; 100 MB", met)
    gain = one.wall_seconds / two.wall_seconds
    yield Row("The same on one thread", f"{one}; two are {gain:.2f} times as fast", "1.7 times", gain >= 1.7)
    two_of_one, one_of_one = (fit(table, out, "--chains", 1, "--threads", threads) for threads in (2, 1))
    gain = one_of_one.wall_seconds / two_of_one.wall_seconds
    measured = f"{two_of_one}; {gain:.2f} times as fast as on one"
    yield Row("The whole command with `--chains 1`, two threads", measured, "1.7 times", gain >= 1.7)
    restart = restart_seconds(table)
    ratio = RESTARTS * restart / two.cpu_seconds
    measured = f"{restart:.0f} CPU s a restart (mean of {TIMED_RESTARTS}): {ratio:.0f} times the CPU of `fit`"
    yield Row(f"{RESTARTS} FastICA restarts on PRECISE", measured, "30 times", ratio >= 30)


def basic(scratch: Path) -> Iterator[Row]:
    out = scratch / "basic"
    options = ("--model", "basic", "--components", 92, "--chains", 3, "--warmup", 250, "--draws", 250)
    usage, written = fit(data_folder() / "precise/X.csv.gz", out, *options), folder_megabytes(out)
    yield Row(
        "`fit --model basic` of PRECISE, 92 components, 3 chains of 500 sweeps",
        f"{usage}; writes {written:.0f} MB",
        "300 s; 100 MB",
        usage.wall_seconds < 300 and written < 100,
    )


def fit_simulated(scratch: Path, genes: int, samples: int, modules: int, *options: object) -> tuple[Usage, int]:
    """Return the usage, and the number of modules found."""
    table, out = scratch / "table.parquet", scratch / "simulated"
    ica.simulate(genes=genes, samples=samples, modules=modules).expression.astype("float32").to_parquet(table)
    return fit(table, out, *options), len(pd.read_csv(out / "modules.csv"))


def scaling(scratch: Path) -> Iterator[Row]:
    options = ("--components", 40, "--chains", 2, "--no-report")
    base = fit_simulated(scratch, 2000, 100, 20, *options)[0]
    for name, shape in (("genes", (20_000, 100)), ("samples", (2000, 1000))):
        usage = fit_simulated(scratch, *shape, 20, *options)[0]
        time, memory = usage.cpu_seconds / base.cpu_seconds, usage.peak_megabytes / base.peak_megabytes
        measured = f"{time:.1f} times the CPU, {memory:.1f} times the memory"
        yield Row(f"`fit` of 2,000 x 100, at ten times the {name}", measured, "10 times", max(time, memory) <= 10)


def large(scratch: Path) -> Iterator[Row]:
    usage, found = fit_simulated(scratch, 20_000, 2000, 250)
    yield Row(
        "Default `fit` of 20,000 x 2,000, up to 300 components",
        f"{usage}; {found} modules for 250 planted",
        "1,800 s, 4 GB",
        usage.wall_seconds <= 1800 and usage.peak_megabytes <= 4000,
    )


def rows(names: list[str] | None = None) -> Iterator[Row]:
    parts = {part.__name__: part for part in (precise, basic, scaling, large)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or parts:
            yield from parts[name](Path(scratch))


if __name__ == "__main__":
    main(rows(sys.argv[1:]))
