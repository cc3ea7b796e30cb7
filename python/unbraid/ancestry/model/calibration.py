"""Refits the sources' drift on the targets, where the sources alone give a poor idea of it.

The drift of a source of one genome rests on that genome's heterozygosity. If it is inbred, or just unlucky, the drift
comes out too high; then every target seems to lie between the sources, and so to be admixed. The targets show directly
how well a source's alleles predict those of its relatives.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.cohort import ANCESTRAL_IN_CALL, DERIVED_IN_CALL, MISSING, Cohort, Sources
from unbraid.ancestry.model.frequencies import SharedPrior, genotype_table_at
from unbraid.ancestry.model.newton import Parameter, Vector, maximise
from unbraid.ancestry.model.pulse import angles_of, proportions_at
from unbraid.ancestry.model.sampling import distinct_rows, evenly_spaced
from unbraid.ancestry.model.states import hardy_weinberg

_MOST_TARGETS = 8
_MOST_SITES = 100_000
_MOST_PATTERNS = 20_000
_PARSIMONY = 60  # log-likelihood


def calibrate(prior: SharedPrior, cohort: Cohort, targets: Sequence[int], *, poorly_separated: bool) -> SharedPrior:
    """Scale all the sources' drifts alike, and the prior's shape, to fit one population's calls site by site.

    The result is kept if the sources barely separate, or if the population's main source is a single genome.
    """
    chosen = [targets[place] for place in evenly_spaced(len(targets), _MOST_TARGETS)]
    sample, first = evenly_spaced(len(cohort.sites), _MOST_SITES), cohort.sources_for(chosen[0])
    single_genome = (first.ancestral[sample] + first.derived[sample]).max(axis=0) <= 2
    if not (poorly_separated or single_genome.any()):
        return prior
    counts, polarised, calls, repeats = _patterns(cohort, chosen, sample)
    if len(calls) == 0:
        return prior
    # A single allele is one of the genotype's two; a whole genotype is itself.
    derived, alleles = DERIVED_IN_CALL[calls, None], (ANCESTRAL_IN_CALL + DERIVED_IN_CALL)[calls, None]
    likelihood = np.where(alleles == 2, np.arange(3) == derived, 1 - np.abs(np.arange(3) / 2 - derived))

    def prior_at(values: Vector) -> SharedPrior:
        shape, concentration = np.exp(values[:2]).tolist()
        drift = 1 / (1 + concentration * prior.concentration)
        return SharedPrior(prior.ancestral * shape, prior.derived * shape, tuple(drift.tolist()))

    def terms(values: Vector) -> Vector:
        table = genotype_table_at(prior_at(values), counts, polarised, np.arange(len(calls)))
        shares = proportions_at(values[2:])
        fit = repeats @ np.log((hardy_weinberg(shares) @ table * likelihood).sum(axis=1))
        # Where the sites are silent, keep the sources' own estimate, and do not invent admixture: tracts must show it.
        return np.array([fit, -2 * values[:2] @ values[:2], _PARSIMONY * shares @ shares])

    shape = Parameter(start=0, step=0.02, stride=0.5, lowest=-2, highest=2)
    # Drift may rise only a little: more drift with more even proportions fits the sites nearly as well as the truth.
    concentration = Parameter(start=0, step=0.02, stride=0.5, lowest=-0.15, highest=2)
    angles = [Parameter(angle, step=0.02, stride=0.2) for angle in angles_of([1 / len(counts)] * len(counts))]
    best = maximise(terms, [shape, concentration, *angles]).at
    return prior_at(best) if poorly_separated or single_genome[np.argmax(proportions_at(best[2:]))] else prior


def _patterns(
    cohort: Cohort, targets: Sequence[int], sites: NDArray[np.int64]
) -> tuple[Sources, NDArray[np.bool_], NDArray[np.int32], NDArray[np.intp]]:
    """The distinct combinations of source counts, polarity and a target's call, and how often each occurs."""
    tables = []
    for target, calls in zip(targets, cohort.calls(targets)[:, sites], strict=True):
        counts = cohort.sources_for(target)
        columns = counts.ancestral[sites], counts.derived[sites], cohort.sites.polarised[sites], calls
        tables.append(np.column_stack(columns)[calls != MISSING])
    rows, repeats = distinct_rows(np.vstack(tables), _MOST_PATTERNS)
    ancestral, derived = np.hsplit(rows[:, :-2], 2)
    return Sources(cohort.sources.names, ancestral, derived), rows[:, -2] != 0, rows[:, -1], repeats
