"""The sources' haplotypes, for evidence from their own linkage. The sources are phased here; targets never are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid._core import ancestry as kernels
from unbraid.ancestry.cohort import ONE_ANCESTRAL, Cohort, Target
from unbraid.ancestry.model.frequencies import SharedPrior, SiteFrequencies
from unbraid.ancestry.model.linkage import LinkageCurve
from unbraid.ancestry.model.sampling import evenly_spaced
from unbraid.ancestry.model.windows import Windows

# When haplotypes are used.
_ENOUGH_GENOMES = 14
_LEAST_CALLED = 0.9

# The work grows with the square of the haplotypes.
_MOST_GENOMES = 24
_MOST_GENOMES_IN_ALL = 96

# Chosen on simulations, where halving or doubling any of them changes little. Rates are per cM and per site.
_FORGETTING = 10, 0.01
_REDRAWING = 40, 0.007
_MISCOPY = 0.04
_WEIGHT = 0.7  # the filter is surer of itself than it should be


@dataclass(frozen=True)
class HaplotypePanel:
    members: tuple[tuple[str, ...], ...]  # of each source, in the order of the haplotypes
    codes: NDArray[np.uint8]  # [windows, haplotypes], as cpp/ancestry/copying.hpp describes

    def without(self, target: Target) -> HaplotypePanel:
        """The panel less a target's own haplotypes, if it has them."""
        if target.in_source is None or target.name not in self.members[target.in_source]:
            return self
        place = sum(map(len, self.members[: target.in_source])) + self.members[target.in_source].index(target.name)
        members = list(self.members)
        members[target.in_source] = tuple(name for name in members[target.in_source] if name != target.name)
        return HaplotypePanel(tuple(members), np.delete(self.codes, [2 * place, 2 * place + 1], axis=1))

    def evidence(
        self,
        observations: NDArray[np.int8] | NDArray[np.float32],
        error: float,
        frequencies: SiteFrequencies,
        windows: Windows,
        threads: int,
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        per_cm, per_site = _REDRAWING
        redraw = -np.expm1(-100 * per_cm * np.roll(windows.morgans, 1) - per_site * np.diff(windows.bounds))
        panels = np.cumsum([0, *(2 * len(names) for names in self.members)])
        model = self.codes, panels, redraw.astype(np.float32), frequencies.shared
        return kernels.copying_evidence(observations, error, *model, _MISCOPY, _WEIGHT, windows.layout, threads)


def phase_sources(
    cohort: Cohort, prior: SharedPrior, linkage: LinkageCurve, windows: Windows, threads: int
) -> HaplotypePanel | None:
    """Phase the sources' genomes, or return None where allele frequencies are the better guide.

    A source with few genomes shows few of its haplotypes, and would lose its tracts to a better sampled relative.
    So every varied source needs enough genomes, and all give the same number.
    """
    members = cohort.sources.members
    if max(map(len, members), default=0) < _ENOUGH_GENOMES or not linkage.present:
        return None
    complete = [_complete_genomes(cohort, source) for source in range(len(members))]
    sizes = [len(names) for names, _ in complete]
    varied = [size for size, is_varied in zip(sizes, prior.varied, strict=True) if is_varied]
    size = min(min(varied, default=max(sizes)), _MOST_GENOMES_IN_ALL // max(len(varied), 1))
    left_out = {target.in_source for target in cohort.targets}
    if size < _ENOUGH_GENOMES or any(count <= (source in left_out) for source, count in enumerate(sizes)):
        return None
    genomes = [(names[:size], calls[:size]) for names, calls in complete]

    per_cm, per_site = _FORGETTING
    forget = -np.expm1(-per_cm * np.abs(np.diff(cohort.sites.cm, prepend=0)) - per_site).astype(np.float32)
    codes = [kernels.phase(calls, forget, windows.layout, threads) for _, calls in genomes]
    return HaplotypePanel(tuple(names for names, _ in genomes), np.hstack(codes))


def _complete_genomes(cohort: Cohort, source: int) -> tuple[tuple[str, ...], NDArray[np.int8]]:
    """Names and calls of a bounded number of members that have diploid calls at nearly every site."""
    names = cohort.sources.members[source]
    chosen = evenly_spaced(len(names), _MOST_GENOMES)
    calls = cohort.member_calls(source, chosen.tolist())
    sites = evenly_spaced(len(cohort.sites), 20_000)
    sample = calls[:, sites]
    called = (sample >= 0) & ((sample < ONE_ANCESTRAL) | cohort.sites.haploid_in_males[sites])
    complete = called.mean(axis=1) >= _LEAST_CALLED
    return tuple(names[member] for member in chosen[complete]), calls if complete.all() else calls[complete]
