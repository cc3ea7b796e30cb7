"""How well the sources can be told apart, whatever the targets are."""

import math
from itertools import combinations

import numpy as np

from unbraid.ancestry.cohort import Sites, Sources
from unbraid.ancestry.model.frequencies import SharedPrior, genotype_table_at
from unbraid.ancestry.model.sampling import evenly_spaced
from unbraid.ancestry.model.states import state_pairs

POOR_SEPARATION = 0.65
_TYPICAL_LINKAGE_CM = 0.005


def separation(sites: Sites, counts: Sources, prior: SharedPrior) -> tuple[float, tuple[int, int]]:
    """For the two most alike sources, and which they are: 0 if they are the same, and 1 if they are never confused.

    It is the share of right minus wrong answers when 1 cM of complete genotypes must tell whether one of its
    haplotypes is from the second source rather than the first. The log-likelihood ratio is taken to be normal.
    """
    table = genotype_table_at(prior, counts, sites.polarised, evenly_spaced(len(sites), 5000))
    length = float((sites.cm[sites.offsets[1:] - 1] - sites.cm[sites.offsets[:-1]]).sum())
    independent_sites = 1 / (max(length, 1) / len(sites) + 2 * _TYPICAL_LINKAGE_CM)
    sources = len(counts)
    pairs = state_pairs(sources)

    def divergence(first: int, second: int) -> float:
        mixed, pure = table[:, pairs.index((first, second))], table[:, [pairs.index((k, k)) for k in (first, second)]]
        return float(((pure - mixed[:, None]) * np.log(pure / mixed[:, None])).sum(axis=2).mean())

    least, closest = min((divergence(*pair), pair) for pair in combinations(range(sources), 2))
    return math.erf(math.sqrt(max(least, 0) * independent_sites / 8)), closest
