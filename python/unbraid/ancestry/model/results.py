"""What fitting and decoding return. Everything here is small enough to send between machines, except posteriors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Status = Literal["fitted", "fixed", "at bound", "not identifiable"]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. A fixed value has no interval, and one that is not identifiable has no value."""

    value: float | None
    lower: float | None = None
    upper: float | None = None
    status: Status = "fitted"

    @property
    def margins(self) -> tuple[float, float]:
        """How far the interval reaches below and above the value."""
        if self.value is None or self.lower is None or self.upper is None:
            return 0.0, 0.0
        return self.value - self.lower, self.upper - self.value


@dataclass(frozen=True)
class ReadClassFit:
    """Contamination and error of one class of a target's reads."""

    name: str
    reads: int
    contamination: Estimate
    error: Estimate


@dataclass(frozen=True)
class Runs:
    """A path through the states: run i holds the sites start[i]:stop[i], which lie on one chromosome."""

    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    state: NDArray[np.uint8]


@dataclass(frozen=True)
class Tracts:
    """Stretches of the Viterbi path with an unchanging number of copies of a source, sorted by start and source.

    A run of state AFR/NEA is thus part of one tract of each source.
    """

    start: NDArray[np.int64]  # tract i holds the sites start[i]:stop[i]
    stop: NDArray[np.int64]
    source: NDArray[np.uint8]
    copies: NDArray[np.uint8]  # 1 is heterozygous, or hemizygous where `haploid`; 2 is homozygous
    haploid: NDArray[np.bool_]
    confidence: NDArray[np.float32]  # posterior chance of that many copies, averaged over the tract's sites


@dataclass(frozen=True)
class DecodedTarget:
    """One painted genome. Where it is haploid, only the homozygous states occur."""

    target: int  # index into the cohort's targets
    proportions: tuple[Estimate, ...]  # this genome's share of each source
    log_likelihood: float
    observed_sites: int
    read_classes: tuple[ReadClassFit, ...]
    viterbi: Runs
    tracts: Tracts
    sampled_paths: tuple[Runs, ...]
    posterior: NDArray[np.float32] | None  # [states, sites]
    warnings: tuple[str, ...]
