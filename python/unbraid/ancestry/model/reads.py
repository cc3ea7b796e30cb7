"""Contamination and error of each class of a target's reads, and the genotype likelihoods that follow.

A read is derived with chance f (1 - e) + (1 - f) e, where f = (1 - c) G / 2 + c p and p is the contaminant's frequency.

Contamination looks just like kinship with the contaminant. The fit therefore lets the target be any mixture of the
sources and the contaminant, drifted and inbred to any degree. What is left to identify c is what kinship cannot
mimic: disagreement between reads at one site, and between classes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.cohort import ReadCounts
from unbraid.ancestry.model.frequencies import SiteFrequencies
from unbraid.ancestry.model.newton import Parameter, Vector, maximise
from unbraid.ancestry.model.results import Estimate, ReadClassFit
from unbraid.ancestry.model.sampling import evenly_spaced
from unbraid.wording import listing

USUAL_READ_ERROR = 0.005
_GENOTYPE_ERROR = 0.001  # from mapping: no depth of reads makes a genotype certain
_MOST_SITES = 20_000  # with one read, with two, and with more
# Rows are contamination and error, here and in the tables below, whose columns are the read classes.
_DEFAULTS = np.array([[0], [USUAL_READ_ERROR]])
_LOOSEST = np.array([[0.03], [0.01]])  # standard errors beyond which a value is not identifiable
_SMALLEST_ERROR = 1e-4
_FEWEST_READS = 200  # a smaller class is not fitted
_OWN_FREQUENCY = np.array([[0], [0.5], [1]])  # by genotype

_CONTAMINATION = Parameter(start=0.02, step=1e-5, stride=0.2, lowest=0, highest=0.95)
_ERROR = Parameter(start=USUAL_READ_ERROR, step=1e-6, stride=0.03, lowest=_SMALLEST_ERROR, highest=0.4)
_NUISANCE = Parameter(start=0.1, step=1e-5, stride=0.4, lowest=1e-4, highest=0.999)


@dataclass(frozen=True)
class ReadModel:
    """The values that a target is painted with, and what may be reported of them."""

    contamination: Vector
    error: Vector
    classes: tuple[ReadClassFit, ...]
    warnings: tuple[str, ...]

    def likelihoods(self, reads: ReadCounts, contaminant: Vector) -> NDArray[np.float32]:
        """Genotype likelihoods as [sites, 3]."""
        likelihood = _site_likelihoods(reads, contaminant, self.contamination, self.error)[0]
        return np.maximum(likelihood.T, _GENOTYPE_ERROR).astype(np.float32)


def fit_reads(
    reads: ReadCounts,
    frequencies: SiteFrequencies,
    contaminant: Vector | None,
    *,
    haploid: NDArray[np.bool_],
    contamination: float | None,
    error: float | None,
) -> ReadModel:
    """Fit whichever of `contamination` and `error` is None."""
    asked = np.array([[0.0 if contaminant is None else contamination], [error]], dtype=float)  # NaN: to be fitted
    totals = np.bincount(reads.read_class, reads.ancestral + reads.derived, len(reads.classes))
    sample = _Sample.of(reads, frequencies, contaminant, haploid)
    too_few = np.isnan(asked) & (totals < _FEWEST_READS)
    given = np.where(too_few, _DEFAULTS, asked)
    values, deviations = sample.fit(given)
    known = (deviations <= _LOOSEST) & ~too_few

    # Where no class has a known level, their differences may still be known: pin one class and fit the others again.
    pinned = np.zeros_like(known)
    fitted, deaminated = totals >= _FEWEST_READS, np.array(reads.deaminated, dtype=bool)
    assume_clean = not known[0].any() and (fitted & deaminated).any() and (fitted & ~deaminated).any()
    if fitted.any():
        cleanest = np.argmin(np.where(totals >= max(totals.max() / 10, _FEWEST_READS), values[0], np.inf))
        pinned[0, fitted & deaminated if assume_clean else cleanest] = not known[0].any()
        pinned[1, np.argmax(np.where(deaminated, totals / 100, totals) * fitted)] = not known[1].any()
    if pinned.any():
        values, deviations = sample.fit(np.where(pinned, _DEFAULTS, given))
        known[0] |= assume_clean & (deviations[0] <= _LOOSEST[0]) & fitted

    fits = tuple(
        ReadClassFit(
            name,
            int(totals[i]),
            _estimate(values[0, i], deviations[0, i], known[0, i], _CONTAMINATION),
            _estimate(values[1, i], deviations[1, i], known[1, i], _ERROR),
        )
        for i, name in enumerate(reads.classes)
    )
    warnings = ["contamination is estimated on the assumption that deaminated reads have none."] if assume_clean else []
    if not known[0].all():
        warnings.append(_not_identifiable([fit.name for fit in fits if fit.contamination.value is None]))
    used = np.where(deviations <= 3 * _LOOSEST, values, _DEFAULTS)
    return ReadModel(used[0], used[1], fits, tuple(warnings))


def _not_identifiable(classes: list[str]) -> str:
    return (
        f"contamination cannot be identified in read class {listing(classes, 3)}, so no figure is given. It takes "
        "many sites with several reads, or deaminated reads as a class of their own. If you know it from other "
        "evidence, give --contamination."
    )


def _estimate(value: float, deviation: float, reportable: bool, limits: Parameter) -> Estimate:
    if not reportable:
        return Estimate(None, status="not identifiable")
    if deviation == 0:
        return Estimate(float(value), status="fixed")
    lower, upper = np.clip([value - 1.96 * deviation, value + 1.96 * deviation], 0, 1).tolist()
    return Estimate(float(value), lower, upper, "fitted" if limits.lowest < value < limits.highest else "at bound")


@dataclass(frozen=True)
class _Sample:
    """The reads at a bounded number of sites, renumbered, with the frequencies of the target's possible relatives."""

    reads: ReadCounts
    relatives: NDArray[np.float64]  # [sources and then any contaminant, sites]
    haploid: NDArray[np.bool_]

    @classmethod
    def of(
        cls, reads: ReadCounts, frequencies: SiteFrequencies, contaminant: Vector | None, haploid: NDArray[np.bool_]
    ) -> _Sample:
        depth = np.bincount(reads.site, reads.ancestral + reads.derived, len(haploid))
        groups = np.flatnonzero(depth > 2), np.flatnonzero(depth == 2), np.flatnonzero(depth == 1)
        sites = np.sort(np.concatenate([group[evenly_spaced(len(group), _MOST_SITES)] for group in groups]))
        rows = np.isin(reads.site, sites, kind="table")
        renumbered = np.searchsorted(sites, reads.site[rows]).astype(np.int32)
        chosen = ReadCounts(
            reads.classes,
            reads.deaminated,
            renumbered,
            reads.read_class[rows],
            reads.ancestral[rows],
            reads.derived[rows],
        )
        relatives = frequencies.mean(sites).T
        return cls(
            chosen, relatives if contaminant is None else np.vstack([relatives, contaminant[sites]]), haploid[sites]
        )

    def fit(self, given: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Values and standard errors of `given` [contamination and error, classes], fitting those that are NaN."""
        free, deviations = np.isnan(given), np.zeros_like(given)
        count = int(free.sum())
        if count == 0:
            return given, deviations

        def filled(values: Vector) -> NDArray[np.float64]:
            table = given.copy()
            table[free] = values[:count]
            return table

        def terms(values: Vector) -> Vector:
            contamination, error = filled(values)
            likelihood, log_scale = _site_likelihoods(self.reads, self.relatives[-1], contamination, error)
            return log_scale + np.log((likelihood * self._genotype_prior(values[count:])).sum(axis=0))

        def scores_at(values: Vector) -> NDArray[np.float64]:
            return self._scores(filled(values), free, values[count:])

        parameters = [(_CONTAMINATION, _ERROR)[row] for row in np.nonzero(free)[0]]
        best = maximise(terms, parameters + [_NUISANCE] * (len(self.relatives) + 1), scores_at=scores_at)
        deviations[free] = np.sqrt(np.diag(best.covariance)[:count])
        return filled(best.at), deviations

    def _scores(self, table: NDArray[np.float64], free: NDArray[np.bool_], nuisance: Vector) -> NDArray[np.float64]:
        """Each site's gradient, as [sites, the free entries of `table` and then the nuisance parameters]."""
        reads, contaminant = self.reads, self.relatives[-1]
        likelihood, prior = _site_likelihoods(reads, contaminant, *table)[0], self._genotype_prior(nuisance)
        likelihood /= (likelihood * prior).sum(axis=0)

        chance = _chance_derived(reads, contaminant, *table)
        by_chance = (likelihood * prior)[:, reads.site] * (reads.derived / chance - reads.ancestral / (1 - chance))
        error = table[1, reads.read_class]
        by_class = np.zeros((len(contaminant), *table.shape))
        by_contamination = (1 - 2 * error) * (contaminant[reads.site] - _OWN_FREQUENCY)
        by_class[reads.site, 0, reads.read_class] = (by_chance * by_contamination).sum(axis=0)
        by_class[reads.site, 1, reads.read_class] = (by_chance * (1 - 2 * chance)).sum(axis=0) / (1 - 2 * error)

        shifts = _NUISANCE.step * np.eye(len(nuisance))
        changes = [(likelihood * (self._genotype_prior(nuisance + shift) - prior)).sum(axis=0) for shift in shifts]
        return np.hstack([by_class[:, free], np.array(changes).T / _NUISANCE.step])

    def _genotype_prior(self, nuisance: Vector) -> NDArray[np.float64]:
        *shares, flattening, inbreeding = nuisance
        frequency = self.relatives[0]
        for share, relative in zip(shares, self.relatives[1:], strict=True):
            frequency = frequency + share * (relative - frequency)
        frequency = frequency + flattening * (0.5 - frequency)
        half_heterozygous = (1 - inbreeding) * frequency * (1 - frequency) * ~self.haploid
        return np.array([1 - frequency - half_heterozygous, 2 * half_heterozygous, frequency - half_heterozygous])


def _site_likelihoods(
    reads: ReadCounts, contaminant: Vector, contamination: Vector, error: Vector
) -> tuple[NDArray[np.float64], Vector]:
    """Likelihoods as [genotypes, sites] with the largest at each site 1, and the log of what they were divided by."""
    chance = _chance_derived(reads, contaminant, contamination, error)
    by_row = reads.derived * np.log(chance) + reads.ancestral * np.log(1 - chance)
    logs = np.array([np.bincount(reads.site, values, len(contaminant)) for values in by_row], dtype=float)
    log_scale = logs.max(axis=0)
    return np.exp(logs - log_scale), log_scale


def _chance_derived(
    reads: ReadCounts, contaminant: Vector, contamination: Vector, error: Vector
) -> NDArray[np.float64]:
    """The chance that a read is derived, as [genotypes, rows]."""
    share, wrong = contamination[reads.read_class], np.maximum(error, 1e-9)[reads.read_class]
    slope = 1 - 2 * wrong
    return wrong + slope * share * contaminant[reads.site] + slope * (1 - share) * _OWN_FREQUENCY
