"""Whole admixed genomes with realistic linkage, made quickly, for the speed benchmarks.

One stretch is simulated under the coalescent and repeated along the genome, each time with other SNPs and other
haplotypes. Targets are mosaics of haplotypes that the sources do not show. All of it says nothing about accuracy.
"""

from dataclasses import dataclass

import msprime
import numpy as np
from numpy.typing import NDArray

CHROMOSOME_MB = [249, 243, 198, 191, 180, 171, 159, 146, 141, 135, 135, 133, 115, 107, 102, 90, 81, 78, 59, 63, 48, 51]
_STRETCH_BP, _CM_PER_BP = 3_000_000, 1.2e-6
_POOL = 80  # haplotypes simulated in each population
_DONORS = 16  # of them, in each stretch, that the targets descend from


@dataclass(frozen=True)
class Scenario:
    genomes: dict[str, int]  # in each source
    sizes: tuple[int, ...]
    split: int  # generations ago
    shares: tuple[float, ...]
    generations: int


ARCHAIC = Scenario({"AFR": 20, "NEA": 2}, (15_000, 2_000), 18_000, (0.97, 0.03), 1800)
THREE_WAY = Scenario({"AFR": 20, "EUR": 20, "EAS": 20}, (15_000, 4_000, 3_000), 2_000, (0.5, 0.35, 0.15), 10)


@dataclass(frozen=True)
class Genomes:
    scenario: Scenario
    chrom: NDArray[np.int64]
    pos: NDArray[np.int64]
    cm: NDArray[np.float64]
    ref: NDArray[np.str_]
    alt: NDArray[np.str_]
    sources: NDArray[np.uint8]  # [genomes, sites] ALT alleles
    donors: NDArray[np.uint8]  # [sources, haplotypes, sites]

    def targets(self, count: int) -> NDArray[np.uint8]:
        return np.array([self._haplotype(2 * index) + self._haplotype(2 * index + 1) for index in range(count)])

    def _haplotype(self, index: int) -> NDArray[np.uint8]:
        rng, scenario = np.random.default_rng(index), self.scenario
        morgans = np.cumsum(np.maximum(np.diff(self.cm, prepend=0), 0)) / 100
        breaks = np.sort(rng.uniform(0, morgans[-1], rng.poisson(scenario.generations * morgans[-1])))
        lengths = np.diff([0, *np.searchsorted(morgans, breaks), len(morgans)])
        source = rng.choice(len(scenario.shares), len(lengths), p=scenario.shares).repeat(lengths)
        return self.donors[source, rng.integers(_DONORS, size=len(lengths)).repeat(lengths), np.arange(len(morgans))]


def make_genomes(sites: int = 1_200_000, scenario: Scenario = ARCHAIC) -> Genomes:
    rng = np.random.default_rng(0)
    places, pools = _simulate_stretch(scenario)
    stretches = [
        (chrom, start)
        for chrom, megabases in enumerate(CHROMOSOME_MB, 1)
        for start in range(0, megabases * 10**6 - _STRETCH_BP + 1, _STRETCH_BP)
    ]
    sizes = np.diff(np.arange(len(stretches) + 1) * sites // len(stretches))
    picks = [np.sort(rng.choice(len(places), size, replace=False)) for size in sizes]
    haplotypes = np.concatenate([pools[:, :, pick][:, rng.permutation(_POOL)] for pick in picks], axis=2)
    pos = np.concatenate([start + places[pick] for (_, start), pick in zip(stretches, picks, strict=True)])
    counts = scenario.genomes.values()
    sources = [pool[:count] + pool[count : 2 * count] for pool, count in zip(haplotypes, counts, strict=True)]
    ref, bases = rng.integers(4, size=sites), np.array(list("ACGT"))
    return Genomes(
        scenario,
        np.repeat([chrom for chrom, _ in stretches], sizes),
        pos,
        (pos * _CM_PER_BP).round(6),
        bases[ref],
        bases[(ref + rng.integers(1, 4, sites)) % 4],
        np.vstack(sources),
        haplotypes[:, -_DONORS:].copy(),
    )


def _simulate_stretch(scenario: Scenario) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The positions of common SNPs, and their alleles as [sources, haplotypes, SNPs]."""
    demography = msprime.Demography()
    for name, size in zip([*scenario.genomes, "root"], [*scenario.sizes, 15_000], strict=True):
        demography.add_population(name=name, initial_size=size)
    demography.add_population_split(scenario.split, derived=list(scenario.genomes), ancestral="root")
    trees = msprime.sim_ancestry(
        dict.fromkeys(scenario.genomes, _POOL // 2),
        demography=demography,
        sequence_length=_STRETCH_BP,
        recombination_rate=_CM_PER_BP / 100,
        random_seed=1,
    )
    trees = msprime.sim_mutations(trees, 1.25e-8, model=msprime.BinaryMutationModel(), random_seed=1)
    alleles = trees.genotype_matrix().astype(np.uint8)
    # As on a capture panel, the SNPs were found in the first population.
    common = np.abs(alleles[:, :_POOL].mean(axis=1) - 0.5) < 0.47
    return trees.sites_position[common].astype(int) + 1, alleles[common].T.reshape(len(scenario.genomes), _POOL, -1)
