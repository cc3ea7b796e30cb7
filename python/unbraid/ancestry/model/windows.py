"""The steps of the HMM: windows of neighbouring sites, too close together for ancestry to change among them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid._core import ancestry as kernels
from unbraid.ancestry.cohort import Sites

WINDOW_CM = 0.004  # a fourteenth of a typical Neanderthal tract
_NEW_CHROMOSOME = 1e6  # Morgans: far enough for every memory to fade


@dataclass(frozen=True)
class Windows:
    """Windows never span two chromosomes, nor the edge of the region that is haploid in males."""

    bounds: NDArray[np.int64]  # window w holds the sites bounds[w]:bounds[w + 1]
    offsets: NDArray[np.int64]  # part p holds the windows offsets[p]:offsets[p + 1]; the chain restarts at each
    haploid_in_males: NDArray[np.bool_]  # for each part
    morgans: NDArray[np.float32]  # from the middle of each window to the middle of the next
    spans: NDArray[np.float32]  # Morgans from a window's first site to its last

    def __len__(self) -> int:
        return len(self.morgans)

    @property
    def total_cm(self) -> float:
        return max(100 * float(self.morgans[self.morgans < _NEW_CHROMOSOME].sum()), WINDOW_CM)

    @property
    def layout(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The windows as the kernels take them."""
        return self.bounds, self.offsets

    def block_cuts(self, blocks: int) -> NDArray[np.int64]:
        """Window indices that cut the genome into at most this many blocks with like numbers of sites."""
        return np.unique(np.searchsorted(self.bounds, np.linspace(0, self.bounds[-1], blocks + 1).round().astype(int)))


def cut_windows(sites: Sites, *, single_sites: bool = False) -> Windows:
    ploidy_changes = np.flatnonzero(sites.haploid_in_males[1:] != sites.haploid_in_males[:-1]) + 1
    breaks = np.union1d(sites.offsets, ploidy_changes)
    bounds = np.arange(len(sites) + 1) if single_sites else kernels.window_bounds(sites.cm, breaks, WINDOW_CM)
    offsets = np.searchsorted(bounds, breaks)
    first, last = sites.cm[bounds[:-1]] / 100, sites.cm[bounds[1:] - 1] / 100
    morgans = np.diff((first + last) / 2, append=0)
    morgans[offsets[1:] - 1] = _NEW_CHROMOSOME
    return Windows(
        bounds,
        offsets,
        sites.haploid_in_males[breaks[:-1]],
        morgans.astype(np.float32),
        (last - first).astype(np.float32),
    )
