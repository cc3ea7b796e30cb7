"""The basic model on plain arrays: independent sites, and one transition matrix for every step."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unbraid._core import ancestry as kernels
from unbraid.ancestry.array_checks import GENOTYPES, WholeNumbers
from unbraid.ancestry.cohort import MAX_SOURCES
from unbraid.ancestry.model.frequencies import genotype_table
from unbraid.ancestry.model.settings import BASIC_PRIOR, checked_prior, checked_proportions, checked_tract_length
from unbraid.ancestry.model.states import hardy_weinberg, state_pairs
from unbraid.errors import InputError
from unbraid.resources import require_memory, thread_count

_ANCESTRAL = WholeNumbers("ancestral", ("sites", "sources"), np.int32, 0, kernels.LARGEST_COUNT)
_DERIVED = replace(_ANCESTRAL, name="derived")


def decode(
    genotypes: ArrayLike,
    ancestral: ArrayLike,
    derived: ArrayLike,
    *,
    proportions: Sequence[float],
    tract_length: float,
    prior: float | Sequence[float] = BASIC_PRIOR,
    chrom: ArrayLike | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """Posterior probability of each ancestry state at each site, under the basic model.

    Parameters
    ----------
    genotypes
        Derived alleles (0, 1 or 2; -1 for missing), as [targets, sites].
    ancestral, derived
        The sources' allele counts, as [sites, sources].
    proportions
        The sources' shares, summing to 1.
    tract_length
        Mean length of the last source's tracts, in sites.
    prior
        Pseudo-count for both alleles, or for the ancestral and the derived one.
    chrom
        Each site's chromosome. The chain restarts wherever it changes.
    threads
        By default, all the cores allowed. The result does not depend on it.

    Returns
    -------
    numpy.ndarray
        float32 [targets, sites, states], with states in the order 11, 12, ..., 1K, 22, ..., KK.
    """
    calls = GENOTYPES.converted(genotypes)
    ancestral_counts, derived_counts = _counts(ancestral, derived)
    sites, sources = ancestral_counts.shape
    if calls.shape[1] != sites:
        raise InputError(
            f"genotypes has {calls.shape[1]:,} sites and the counts have {sites:,}. "
            "Give genotypes as [targets, sites] and counts as [sites, sources]."
        )
    chain = constant_chain(checked_proportions(proportions, sources), tract_length)
    offsets = _chromosome_offsets(chrom, sites)
    shape = (len(calls), sites, len(chain[0]))
    require_memory(4.0 * np.prod(shape, dtype=float), "The posterior", "Decode fewer targets at a time.")
    posterior = np.empty(shape, dtype=np.float32)
    segments = all_segments(len(calls), offsets)
    in_range = kernels.basic_posteriors(
        calls, ancestral_counts, derived_counts, checked_prior(prior), segments, chain, posterior, thread_count(threads)
    )
    if not in_range:
        GENOTYPES.check_range(calls)
        _ANCESTRAL.check_range(ancestral_counts)
        _DERIVED.check_range(derived_counts)
    return posterior


def emission_table(
    ancestral: ArrayLike, derived: ArrayLike, prior: float | Sequence[float] = BASIC_PRIOR
) -> NDArray[np.float64]:
    """Chance of each genotype in each state, under the basic model.

    Parameters
    ----------
    ancestral, derived
        The sources' allele counts, as [sites, sources].
    prior
        Pseudo-count for both alleles, or for the ancestral and the derived one.

    Returns
    -------
    numpy.ndarray
        [sites, states, 3], for 0, 1 and 2 derived alleles.
    """
    ancestral_counts, derived_counts = _counts(ancestral, derived)
    _ANCESTRAL.check_range(ancestral_counts)
    _DERIVED.check_range(derived_counts)
    ancestral_prior, derived_prior = checked_prior(prior)
    no_spread = np.zeros(ancestral_counts.shape)
    return genotype_table(ancestral_counts + ancestral_prior, derived_counts + derived_prior, no_spread)


def equilibrium(proportions: Sequence[float]) -> NDArray[np.float64]:
    """Hardy-Weinberg probability of each state, given the sources' shares."""
    return hardy_weinberg(checked_proportions(proportions))


def transition_matrix(proportions: Sequence[float], tract_length: float) -> NDArray[np.float64]:
    """The basic model's chance of moving from one state (row) to another (column) between neighbouring sites.

    A haplotype moves to source j at the rate p_j / ((1 - p_K) * tract_length). An entry sums, over the ways to make
    its move with the fewest switches, the product of their rates; the diagonal takes the rest.

    Parameters
    ----------
    proportions
        The sources' shares p, summing to 1.
    tract_length
        Mean length of the last source's tracts, in sites.
    """
    rates = _switch_rates(checked_proportions(proportions), tract_length)
    pairs = state_pairs(len(rates))
    matrix = np.zeros((len(pairs), len(pairs)))
    for (row, start), (column, end) in product(enumerate(pairs), repeat=2):
        ways = [[new for old, new in zip(start, order, strict=True) if new != old] for order in {end, end[::-1]}]
        fewest = min(map(len, ways))
        matrix[row, column] = sum(rates[way].prod() for way in ways if len(way) == fewest) if fewest else 0
    staying = 1 - matrix.sum(axis=1)
    if staying.min() < 0:
        raise InputError(
            f"--tract-length {tract_length:g} is too short for these proportions: the chance of staying in a state "
            "would be negative. Give a longer one."
        )
    return matrix + np.diag(staying)


def constant_chain(
    proportions: Sequence[float], tract_length: float, *, haploid: bool = False
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The start and the transition matrix less the identity, as the kernels take them."""
    start, matrix = hardy_weinberg(proportions), transition_matrix(proportions, tract_length)
    if haploid:
        homozygous = [state for state, (first, second) in enumerate(state_pairs(len(proportions))) if first == second]
        start[:], matrix[:] = 0, 0
        start[homozygous] = proportions
        matrix[:, homozygous] = _switch_rates(proportions, tract_length)
    np.fill_diagonal(matrix, 0)
    return start.astype(np.float32), (matrix - np.diag(matrix.sum(axis=1))).astype(np.float32)


def all_segments(targets: int, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Rows of (target, begin, end) for every target and every part between the offsets."""
    parts = len(offsets) - 1
    columns = np.repeat(np.arange(targets), parts), np.tile(offsets[:-1], targets), np.tile(offsets[1:], targets)
    return np.column_stack(columns)


def _switch_rates(proportions: Sequence[float], tract_length: float) -> NDArray[np.float64]:
    others = sum(proportions[:-1])
    if others == 0:
        raise InputError(
            "The last of --proportions is 1, so its tracts never end and have no length. Put another source last."
        )
    return np.array(proportions) / (others * checked_tract_length(tract_length))


def _counts(ancestral: ArrayLike, derived: ArrayLike) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    first, second = _ANCESTRAL.converted(ancestral), _DERIVED.converted(derived)
    if first.shape != second.shape or not 2 <= first.shape[1] <= MAX_SOURCES:
        raise InputError(
            f"ancestral has shape {first.shape} and derived {second.shape}; "
            f"both must be [sites, sources], with 2 to {MAX_SOURCES} sources."
        )
    return first, second


def _chromosome_offsets(chrom: ArrayLike | None, sites: int) -> NDArray[np.int64]:
    if chrom is None or sites == 0:
        return np.array([0, sites])
    labels = np.asarray(chrom)
    if labels.shape != (sites,):
        raise InputError(f"chrom has shape {labels.shape}; give one label for each of the {sites:,} sites.")
    starts = np.concatenate([[0], np.flatnonzero(labels[1:] != labels[:-1]) + 1])
    if len(set(labels[starts].tolist())) < len(starts):
        raise InputError("chrom returns to a chromosome that it has left. Sort the sites by chromosome and position.")
    return np.append(starts, sites)
