"""The hidden Markov chain over windows, for targets that share its parameters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from unbraid._core import ancestry as kernels
from unbraid.ancestry.model.basic import all_segments, constant_chain
from unbraid.ancestry.model.windows import Windows

if TYPE_CHECKING:
    from unbraid._core.ancestry import _Chain


@dataclass(frozen=True)
class Pulse:
    """The default model's transitions: one pulse of admixture, some generations ago."""

    proportions: tuple[float, ...]
    generations: float

    def chain(self, windows: Windows, haploid: bool) -> _Chain:
        return np.array(self.proportions, dtype=np.float32), windows.morgans, self.generations, haploid


@dataclass(frozen=True)
class PerSite:
    """The basic model's transitions, which ignore distance."""

    proportions: tuple[float, ...]
    tract_length: float

    def chain(self, windows: Windows, haploid: bool) -> _Chain:
        return constant_chain(self.proportions, self.tract_length, haploid=haploid)


type Transitions = Pulse | PerSite


class Hmm:
    """Emissions [targets, windows, states], and the questions that can be asked of them."""

    def __init__(self, emissions: NDArray[np.float32], windows: Windows, male: Sequence[bool], threads: int) -> None:
        self.emissions, self.windows, self.male, self.threads = emissions, windows, male, threads
        self._segments = all_segments(len(emissions), windows.offsets)
        self._haploid = np.outer(male, windows.haploid_in_males).ravel()

    def of_target(self, row: int) -> Hmm:
        return Hmm(self.emissions[row : row + 1], self.windows, self.male[row : row + 1], self.threads)

    def log_likelihoods(self, transitions: Transitions) -> NDArray[np.float64]:
        """[targets, tiles]: each tile of windows given the earlier ones, in the order of the genome."""
        tile_counts = -(-np.diff(self.windows.offsets) // kernels.TILE)
        padded = np.zeros((len(self._segments), tile_counts.max()))
        for chosen, chain in self._by_ploidy(transitions):
            tiles = kernels.log_likelihoods(self.emissions, self._segments[chosen], chain, self.threads)
            padded[chosen, : tiles.shape[1]] = tiles
        real = np.arange(padded.shape[1]) < tile_counts[:, None]
        return padded.reshape(len(self.emissions), *real.shape)[:, real]

    def posteriors(self, transitions: Transitions) -> NDArray[np.float32]:
        posterior = np.empty_like(self.emissions)
        for chosen, chain in self._by_ploidy(transitions):
            kernels.posteriors(self.emissions, self._segments[chosen], chain, posterior, self.threads)
        return posterior

    def paths(self, transitions: Transitions, seeds: NDArray[np.uint64] | None = None) -> NDArray[np.uint8]:
        """Each target's most probable path or, given a seed for each, one drawn from the posterior."""
        path = np.empty(self.emissions.shape[:2], dtype=np.uint8)
        for chosen, chain in self._by_ploidy(transitions):
            kernels.path(self.emissions, self._segments[chosen], chain, seeds, path, self.threads)
        return path

    def _by_ploidy(self, transitions: Transitions) -> Iterator[tuple[NDArray[np.bool_], _Chain]]:
        for haploid in (False, True):
            if (chosen := self._haploid == haploid).any():
                yield chosen, transitions.chain(self.windows, haploid)
