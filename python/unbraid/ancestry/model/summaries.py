"""One target's runs, tracts and proportions, from its path and posterior over windows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid._core import ancestry as kernels
from unbraid.ancestry.model.pulse import JACKKNIFE_BLOCKS, T_QUANTILE
from unbraid.ancestry.model.results import Estimate, Runs, Status, Tracts
from unbraid.ancestry.model.states import state_copies
from unbraid.ancestry.model.windows import Windows


@dataclass(frozen=True)
class Shares:
    """Each source's mean posterior dosage over the sites, halved, with its block-jackknife standard error."""

    values: NDArray[np.float64]
    errors: NDArray[np.float64]
    unresolved: NDArray[np.float64]  # posterior variance of a site's dosage, as a share of its variance over the genome

    def estimates(self, prior: Sequence[Estimate]) -> tuple[Estimate, ...]:
        """Add the doubt about the prior's proportions, in so far as the posterior leans on them."""
        estimates = []
        for value, error, leaning, assumed in zip(self.values, self.errors, self.unresolved, prior, strict=True):
            below, above = assumed.margins
            lower = max(value - np.hypot(T_QUANTILE * error, leaning * below), 0)
            upper = min(value + np.hypot(T_QUANTILE * error, leaning * above), 1)
            status: Status = "fitted"
            if assumed.status == "at bound":
                status, lower, upper = "at bound", lower if value > 0.5 else 0, 1 if value > 0.5 else upper
            estimates.append(Estimate(float(np.clip(value, 0, 1)), float(lower), float(upper), status))
        return tuple(estimates)


def shares_of(posterior: NDArray[np.float32], windows: Windows, sources: int) -> Shares:
    dosage = state_copies(sources) / 2
    cuts = windows.block_cuts(JACKKNIFE_BLOCKS)
    sums = kernels.sum_over_sites(posterior, windows.bounds, cuts) @ dosage
    sizes = sums.sum(axis=1, keepdims=True)
    values, blocks = sums.sum(axis=0) / sizes.sum(), len(sums)
    if blocks > 1:
        without_block = (sums.sum(axis=0) - sums) / (sizes.sum() - sizes)
        errors = np.sqrt((blocks - 1) * without_block.var(axis=0))
    else:
        errors = np.ones(sources)

    sample = posterior[:: len(posterior) // 5000 + 1].astype(float)
    mean, square = sample @ dosage, sample @ dosage**2
    within = np.maximum(square - mean**2, 0).mean(axis=0) + 1e-12
    return Shares(values, errors, within / (within + mean.var(axis=0)))


def runs_of(path: NDArray[np.uint8], windows: Windows) -> Runs:
    cuts = _run_cuts(path, windows)
    return Runs(windows.bounds[cuts[:-1]], windows.bounds[cuts[1:]], path[cuts[:-1]])


def tracts_of(
    path: NDArray[np.uint8], posterior: NDArray[np.float32], windows: Windows, sources: int, male: bool
) -> Tracts:
    cuts = _run_cuts(path, windows)
    run_sums = kernels.sum_over_sites(posterior, windows.bounds, cuts)
    part = np.searchsorted(windows.offsets, cuts[:-1], side="right") - 1
    columns = []
    for source, copies_in_state in enumerate(state_copies(sources).T):
        copies = copies_in_state[path[cuts[:-1]]]
        first = np.flatnonzero((np.diff(copies, prepend=-1) != 0) | (np.diff(part, prepend=-1) != 0))
        edges = windows.bounds[np.append(cuts[first], len(path))]
        agreeing = np.add.reduceat((run_sums * (copies_in_state == copies[:, None])).sum(axis=1), first)
        fields = edges[:-1], edges[1:], np.full(len(first), source), copies[first], part[first], agreeing
        columns.append([field[copies[first] > 0] for field in fields])

    start, stop, source_of, copies, part, agreeing = (np.concatenate(field) for field in zip(*columns, strict=True))
    haploid = windows.haploid_in_males[part] & male
    order = np.argsort(start, kind="stable")
    return Tracts(
        start[order],
        stop[order],
        source_of[order].astype(np.uint8),
        np.where(haploid, 1, copies)[order].astype(np.uint8),
        haploid[order],
        np.minimum(agreeing / (stop - start), 1)[order].astype(np.float32),
    )


def _run_cuts(path: NDArray[np.uint8], windows: Windows) -> NDArray[np.int64]:
    changes = np.ones(len(path) + 1, dtype=bool)
    np.not_equal(path[1:], path[:-1], out=changes[1:-1])
    changes[windows.offsets] = True
    return np.flatnonzero(changes)
