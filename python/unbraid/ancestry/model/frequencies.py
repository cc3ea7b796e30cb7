"""What the sources' allele counts say about their allele frequencies.

At each site the ancestral population has the derived allele at a frequency x ~ Beta(d0, a0), and source k has drifted
from it to Beta(c_k x, c_k (1 - x)), with c_k = 1 / F_k - 1 (Balding and Nichols). x is integrated on a grid.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid._core import ancestry as kernels
from unbraid.ancestry.cohort import Sources
from unbraid.ancestry.model.newton import Parameter, Vector, maximise
from unbraid.ancestry.model.sampling import distinct_rows, evenly_spaced
from unbraid.ancestry.model.windows import Windows

# Evenly spaced in angle, and so closest together near 0 and 1, where most frequencies lie.
_GRID = np.sin((np.arange(kernels.FREQUENCY_GRID) + 0.5) * np.pi / (2 * kernels.FREQUENCY_GRID)) ** 2
_MOST_SITES_FITTED = 100_000
_MOST_PATTERNS_FITTED = 5_000
_DRIFT_OF_A_UNIFORM_SOURCE = 0.6
_LARGEST_SAMPLE = 10_000  # alleles; beyond this the prior has no say, and its tables need not grow


@dataclass(frozen=True)
class SiteFrequencies:
    """The sources' counts with the mean and standard deviation of x given them, as `shared` [sites, 2]."""

    ancestral: NDArray[np.int32]
    derived: NDArray[np.int32]
    shared: NDArray[np.float32]
    concentration: NDArray[np.float32]

    def mean(self, sites: NDArray[np.integer]) -> NDArray[np.float64]:
        """Each source's expected frequency, as [sites, sources]."""
        derived = self.derived[sites] + self.concentration * self.shared[sites, :1].astype(float)
        return derived / (self.ancestral[sites] + self.derived[sites] + self.concentration)

    def evidence(
        self, observations: NDArray[np.int8] | NDArray[np.float32], error: float, windows: Windows, threads: int
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        model = self.ancestral, self.derived, self.shared, self.concentration
        return kernels.frequency_evidence(observations, error, *model, windows.layout, threads)


@dataclass(frozen=True)
class FixedPrior:
    """The basic model's pseudo-counts: the same at every site and for every source."""

    ancestral: float
    derived: float

    def at_sites(self, sources: Sources, polarised: NDArray[np.bool_], threads: int) -> SiteFrequencies:
        total = self.ancestral + self.derived
        shared = np.zeros((len(polarised), 2), dtype=np.float32)
        shared[:, 0] = self.derived / total
        return SiteFrequencies(sources.ancestral, sources.derived, shared, np.full(len(sources), total, np.float32))


@dataclass(frozen=True)
class SharedPrior:
    """The default model's prior: a0, d0 and each source's F."""

    ancestral: float
    derived: float
    drift: tuple[float, ...]

    @property
    def concentration(self) -> Vector:
        return 1 / np.array(self.drift) - 1

    @property
    def varied(self) -> list[bool]:
        """False for a source with so little variation left that a genome or two show most of it, like Neanderthals."""
        return [drift < _DRIFT_OF_A_UNIFORM_SOURCE for drift in self.drift]

    def log_weights(self) -> NDArray[np.float64]:
        """Log prior of each grid point at unpolarised sites, where either allele may be derived, and at others."""
        log_density = (self.derived - 0.5) * np.log(_GRID) + (self.ancestral - 0.5) * np.log1p(-_GRID)
        polarised = log_density - np.logaddexp.reduce(log_density)
        return np.array([np.logaddexp(polarised, polarised[::-1]) - np.log(2), polarised])

    def at_sites(self, sources: Sources, polarised: NDArray[np.bool_], threads: int) -> SiteFrequencies:
        ancestral, derived, largest = _capped(sources.ancestral, sources.derived)
        log_rising = _log_rising(np.outer(self.concentration, _GRID), largest)
        tables = (table.astype(np.float32) for table in (_GRID, self.log_weights(), log_rising))
        frequency, log_weights, rising = tables
        shared = kernels.shared_frequency(ancestral, derived, polarised, frequency, log_weights, rising, threads)
        return SiteFrequencies(sources.ancestral, sources.derived, shared, self.concentration.astype(np.float32))


def fit_shared_prior(sources: Sources, polarised: NDArray[np.bool_]) -> SharedPrior:
    """Maximise the likelihood of the sources' counts at evenly spaced sites."""
    sites = evenly_spaced(len(polarised), _MOST_SITES_FITTED)
    counts = _capped(sources.ancestral[sites], sources.derived[sites])[:2]
    patterns, repeats = distinct_rows(np.column_stack([*counts, polarised[sites]]), _MOST_PATTERNS_FITTED)
    (ancestral, derived), is_polarised = np.hsplit(patterns[:, :-1], 2), patterns[:, -1]
    largest = int((ancestral + derived).max())
    asymmetric = bool(is_polarised.any())

    def prior_at(values: Vector) -> SharedPrior:
        shapes = np.exp(values[len(sources) :])
        return SharedPrior(
            shapes[0].item(), shapes[-1].item(), tuple((1 / (1 + np.exp(values[: len(sources)]))).tolist())
        )

    def terms(values: Vector) -> Vector:
        prior = prior_at(values)
        by_allele = _log_rising(np.outer(prior.concentration, _GRID), largest)
        by_total = _log_rising(prior.concentration[:, None], largest)
        joint = prior.log_weights()[is_polarised]
        for k in range(len(sources)):
            joint += by_allele[k, derived[:, k]] + by_allele[k, ancestral[:, k], ::-1]
            joint -= by_total[k, derived[:, k] + ancestral[:, k]]
        highest = joint.max(axis=1)
        likelihood = repeats @ (highest + np.log(np.exp(joint - highest[:, None]).sum(axis=1)))
        # With two sources of one genome each the counts barely say which one drifted: let their drifts be alike.
        return np.array([likelihood, -0.5 * np.var(values[: len(sources)]) * len(sources)])

    log_concentration = Parameter(start=1, step=1e-3, stride=1, lowest=-4, highest=7)
    log_shape = Parameter(start=0, step=1e-3, stride=1, lowest=-4, highest=4)
    return prior_at(maximise(terms, [log_concentration] * len(sources) + [log_shape] * (1 + asymmetric)).at)


def genotype_table(
    ancestral: NDArray[np.floating], derived: NDArray[np.floating], spread: NDArray[np.floating]
) -> NDArray[np.float64]:
    """Chance of 0, 1 and 2 derived alleles as [sites, states, 3], from counts [sites, sources] with the prior added.

    `spread` is the standard deviation of the prior's part, which moves in step across the sources.
    """
    first, second = np.triu_indices(ancestral.shape[1])
    same = first == second  # the first allele drawn from a source adds to its counts
    shared = spread[:, first] * spread[:, second]
    none = ancestral[:, first] * (ancestral[:, second] + same) + shared
    one = ancestral[:, first] * derived[:, second] + derived[:, first] * ancestral[:, second] - 2 * shared
    two = derived[:, first] * (derived[:, second] + same) + shared
    return np.stack([none, one, two], axis=-1) / (none + one + two)[..., None]


def genotype_table_at(
    prior: FixedPrior | SharedPrior, sources: Sources, polarised: NDArray[np.bool_], sites: NDArray[np.integer]
) -> NDArray[np.float64]:
    """`genotype_table` at some of the sites."""
    chosen = Sources(sources.names, sources.ancestral[sites], sources.derived[sites])
    frequencies = prior.at_sites(chosen, polarised[sites], 1)
    mean, deviation = frequencies.shared.astype(float).T[:, :, None]
    weight = frequencies.concentration
    return genotype_table(chosen.ancestral + weight * (1 - mean), chosen.derived + weight * mean, weight * deviation)


def _capped(
    ancestral: NDArray[np.int32], derived: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32], int]:
    """The counts, scaled down where they are huge, and the largest of them."""
    largest = int(max(ancestral.max(), derived.max()))
    if largest <= _LARGEST_SAMPLE:
        return ancestral, derived, largest
    scale = _LARGEST_SAMPLE / np.maximum(np.maximum(ancestral, derived), _LARGEST_SAMPLE)
    return np.rint(ancestral * scale).astype(np.int32), np.rint(derived * scale).astype(np.int32), _LARGEST_SAMPLE


def _log_rising(start: NDArray[np.float64], largest: int) -> NDArray[np.float64]:
    """log of s (s + 1) ... (s + n - 1) for n = 0..largest, as [sources, n, points], from s as [sources, points]."""
    factors = np.log(start[:, None, :] + np.arange(largest)[:, None])
    return np.concatenate([np.zeros_like(start)[:, None], np.cumsum(factors, axis=1)], axis=1)
