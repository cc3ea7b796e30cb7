"""The Gibbs sampler: a sweep against its matrix products, two threads against one, and mixing against NUTS."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import arviz
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info, threadpool_limits

from harness import Row, best_cpu_seconds, best_seconds, data_folder, main
from unbraid._core import ica, instruction_set
from unbraid.ica.model.fastica import fast_ica, whiten
from unbraid.ica.sampler import sample

COMPONENTS = 260
# A whole number of turns of the collapsed move.
SWEEPS = 11
NUTS_DRAWS = 4000


def precise_chain() -> ica.Chain:
    """A chain with the default model's noise and offsets, past its first sweeps."""
    values = pd.read_csv(data_folder() / "precise/X.csv.gz", index_col=0).to_numpy(np.float32)
    values = values - values.mean(axis=1, keepdims=True)
    weights = fast_ica(whiten(values, COMPONENTS), 20, np.random.default_rng(0))
    activities = weights.T @ values / len(values)
    spread = activities.std(axis=1)
    options = {"noise": "per_gene", "gene_offset_sd": 1.0, "sample_offset_sd": 1.0}
    chain = ica.Chain(values, weights * spread, activities / spread[:, None], seed=0, tau0=1e-3, sigma=0.2, **options)
    chain.run(SWEEPS)
    return chain


def sweep_row(chain: ica.Chain) -> Row:
    data, weights, activities = (np.ascontiguousarray(chain[name]) for name in ("data", "weights", "activities"))
    gram, weighted = activities @ activities.T, weights / chain["noise_variance"][:, None]

    def products() -> None:
        for _ in range(SWEEPS):
            _ = data @ activities.T, weights @ gram, weighted.T @ weights, weighted.T @ data

    # The contestants take turns, so that a slow spell of the machine hits them alike.
    turns = [[best_cpu_seconds(work, 1) for work in (products, lambda: chain.run(SWEEPS))] for _ in range(20)]
    baseline, ours = np.min(turns, axis=0) / SWEEPS
    blas = threadpool_info()[0].get("architecture", "unknown")
    return Row(
        f"One Gibbs sweep on PRECISE, {chain.components} components",
        f"{ours * 1e3:.1f} ms, {ours / baseline:.2f} times its four NumPy products ({baseline * 1e3:.1f} ms, {blas})",
        "at most 1.5 times",
        ours <= 1.5 * baseline,
    )


def avx512_row() -> Row:
    """A process loads one build, so each is timed in its own."""
    timing = "from speed_sampler import *; chain = precise_chain(); print(best_seconds(lambda: chain.run(SWEEPS), 8))"

    def seconds(build: str) -> float:
        environment = os.environ | {"UNBRAID_ISA": build}
        return float(
            subprocess.check_output([sys.executable, "-c", timing], cwd=Path(__file__).parent, env=environment)
        )

    older, newer = np.min([[seconds(build) for build in ("x86-64-v3", "x86-64-v4")] for _ in range(3)], axis=0)
    measured = f"{older / newer:.2f} times as fast ({older / SWEEPS * 1e3:.1f} ms with AVX2)"
    return Row("That sweep with AVX-512 against AVX2", measured, "1.15 times", older / newer >= 1.15)


def threads_row(chain: ica.Chain) -> Row:
    start, ends = chain.state(), []

    def seconds(threads: int) -> float:
        chain.restore(start)
        taken = best_seconds(lambda: chain.run(SWEEPS, threads), 3)
        ends.append(chain["weights"])
        return taken

    lowest, gain, highest = np.quantile([seconds(1) / seconds(2) for _ in range(15)], [0, 0.5, 1])
    same = all(np.array_equal(end, ends[0]) for end in ends)
    return Row(
        "One chain on two threads",
        f"{gain:.2f} times as fast (median; {lowest:.2f} to {highest:.2f}), {'same' if same else 'different'} draws",
        "1.7 times, same draws",
        gain >= 1.7 and same,
    )


def nuts_rows() -> Iterator[Row]:
    with np.load(data_folder() / "nuts_small.npz") as stored:
        nuts = dict(stored)
    priors = {"sigma": nuts["sigma"], "tau0": nuts["tau0"], "slab": (nuts["slab_alpha"], nuts["slab_beta"])}
    started = time.process_time()
    result = sample(nuts["Y"], components=5, draws=NUTS_DRAWS, warmup=1000, threads=1, **priors)
    seconds = time.process_time() - started

    fitted = result.M @ result.A
    error = np.sqrt(np.mean(((fitted.mean(axis=0) - nuts["fitted_mean"]) / nuts["fitted_sd"]) ** 2))
    ratio = np.median(fitted.std(axis=0) / nuts["fitted_sd"])
    yield Row("Posterior means of M·A against NUTS, 200 x 40", f"{error:.3f} sd (rms)", "at most 0.06", error <= 0.06)
    yield Row("Their sd over that of NUTS, median", f"{ratio:.3f}", "0.97 to 1.03", abs(ratio - 1) <= 0.03)
    entries = fitted.reshape(NUTS_DRAWS, -1)[:, ::7]
    rate = np.median([arviz.ess(entry[None]) for entry in entries.T]) / seconds
    yield Row("Their median bulk ESS per CPU second, warm-up included", f"{rate:,.0f}", "at least 6,000", rate >= 6000)


def rows() -> Iterator[Row]:
    with threadpool_limits(1):
        chain = precise_chain()
        yield sweep_row(chain)
        if instruction_set == "x86-64-v4":
            yield avx512_row()
        yield threads_row(chain)
        yield from nuts_rows()


if __name__ == "__main__":
    main(rows())
