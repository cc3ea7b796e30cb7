"""Admixed genomes whose true ancestry is known, for the demo, tests and power checks.

The genome is cut into blocks, each with a few ancestral haplotypes whose frequencies drift apart in the sources. That
gives linkage within blocks. It is quick rather than realistic: real linkage has a long tail, and real sources are only
relatives of the populations that mixed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.cohort import MAX_SITES, MAX_SOURCES, MISSING, Cohort, Kind, ReadCounts, Sites, Sources, Target
from unbraid.ancestry.io.dataset import Dataset, Evidence, Request, Variants
from unbraid.ancestry.io.genomes import Genome, GenomeReader, View
from unbraid.ancestry.model.settings import checked_proportions
from unbraid.ancestry.model.states import state_copies
from unbraid.checks import real_number, whole_number
from unbraid.errors import InputError
from unbraid.resources import DEFAULT_SEED, checked_seed, require_memory

_HAPLOTYPES_PER_BLOCK = 8
_BP_PER_CM = 1_000_000


@dataclass(frozen=True)
class Simulation:
    """A cohort that can be painted, and the truth about it.

    Attributes
    ----------
    cohort
        Targets T1, T2, ... of the population T, and the sources.
    states
        Each target's true state at each site, as an index into the states 11, 12, ..., KK.
    proportions
        Each target's true share of each source, as [targets, sources].
    """

    cohort: Cohort
    states: NDArray[np.uint8]
    proportions: NDArray[np.float64]


def simulate(
    *,
    proportions: Sequence[float] = (0.8, 0.2),
    generations: float = 20,
    targets: int = 4,
    sources: Sequence[str] | None = None,
    source_genomes: int = 20,
    fst: float = 0.2,
    sites: int = 40_000,
    chromosomes: int = 4,
    chromosome_cm: float = 50,
    block_cm: float = 0.03,
    missing: float = 0,
    depth: float | None = None,
    contamination: float = 0,
    error: float = 0,
    seed: int = DEFAULT_SEED,
) -> Simulation:
    """Simulate a population that formed in one pulse of admixture.

    Parameters
    ----------
    proportions, generations
        The sources' shares in the pulse, and how long ago it was.
    targets
        How many admixed genomes to make.
    sources
        Their names; by default A, B, ...
    source_genomes
        Diploid genomes sampled from each source.
    fst
        How far each source has drifted from their common ancestor.
    sites, chromosomes, chromosome_cm
        The sites are spread at random over chromosomes of equal length.
    block_cm
        Length of the blocks of linked sites; 0 makes sites independent.
    missing
        Share of each target's sites that have no data.
    depth
        If given, the targets are reads of this mean depth rather than genotypes.
    contamination
        Share of the reads that come from another population, which becomes the cohort's contaminant.
    error
        Chance that a read, or an allele of a genotype, is wrong.
    seed
        Equal seeds give equal simulations.
    """
    shares = checked_proportions(proportions)
    names = _source_names(sources, len(shares))
    whole_number("targets", targets, 1, 1_000_000)
    whole_number("source_genomes", source_genomes, 1, 100_000)
    whole_number("sites", sites, whole_number("chromosomes", chromosomes, 1, 100_000), MAX_SITES)
    real_number("generations", generations, 0, 1e6)
    real_number("fst", fst, 1e-4, 0.99)
    real_number("chromosome_cm", chromosome_cm, 1e-3, 1000)
    real_number("block_cm", block_cm, 0, 1000)
    real_number("missing", missing, 0, 1)
    real_number("depth", depth or 0, 0, 1000)
    real_number("contamination", contamination, 0, 1)
    real_number("error", error, 0, 0.5)
    if contamination and depth is None:
        raise InputError("Only reads can be contaminated; give a depth as well.")
    genomes = targets * (2 if depth is None else 18) + source_genomes * (len(names) + 1)
    require_memory(float(sites) * (genomes + 100 * len(names)), "The simulation", "Ask for fewer sites or genomes.")

    rng = np.random.default_rng(checked_seed(seed))
    genome = _random_sites(rng, sites, chromosomes, chromosome_cm)
    pool = _GenePool(rng, genome, len(names) + 1, fst, block_cm)  # the last population is the contaminant
    panels = [np.array([pool.draw(k) + pool.draw(k) for _ in range(source_genomes)]) for k in range(len(names) + 1)]
    foreign = pool.draw(len(names)) + pool.draw(len(names))

    state_of = np.zeros((len(names), len(names)), dtype=np.uint8)
    state_of[np.triu_indices(len(names))] = np.arange(len(state_copies(len(names))))
    states, calls, reads = np.empty((targets, sites), np.uint8), np.zeros((targets, sites), np.int8), []
    for target in range(targets):
        ancestry = np.array([_mosaic(rng, genome, shares, generations) for _ in range(2)])
        states[target] = state_of[ancestry.min(axis=0), ancestry.max(axis=0)]
        alleles, seen = np.array([pool.draw(haplotype) for haplotype in ancestry]), rng.random(sites) >= missing
        if depth is None:
            calls[target] = np.where(seen, (alleles ^ (rng.random(alleles.shape) < error)).sum(axis=0), MISSING)
        else:
            frequency = (1 - contamination) * alleles.mean(axis=0) + contamination * foreign / 2
            reads.append(_sequence(rng, error + (1 - 2 * error) * frequency, depth * seen))

    kind: Kind = "diploid" if depth is None else "reads"
    cohort = Cohort(
        genome,
        _count(names, panels[:-1]),
        tuple(Target(f"T{number + 1}", "T", kind) for number in range(targets)),
        _Samples(genome, calls, reads).reader(),
        member_reader=_Samples(genome, np.vstack(panels[:-1])).reader(),
        contaminant=_count(("contaminant",), panels[-1:]) if contamination else None,
    )
    dosages = np.array([np.bincount(row, minlength=state_of.max() + 1) for row in states]) @ state_copies(len(names))
    return Simulation(cohort, states, dosages / (2 * sites))


def _source_names(names: Sequence[str] | None, count: int) -> tuple[str, ...]:
    listed = tuple("ABCDEFGHIJKLMNOP"[:count] if names is None else map(str, names))
    if not len(set(listed)) == len(listed) == count <= MAX_SOURCES:
        raise InputError(f"There are {count} proportions; give that many different sources, at most {MAX_SOURCES}.")
    return listed


def _random_sites(rng: np.random.Generator, sites: int, chromosomes: int, length: float) -> Sites:
    offsets = np.arange(chromosomes + 1) * sites // chromosomes
    spans = [(max(round(length * _BP_PER_CM), count), count) for count in np.diff(offsets).tolist()]
    pos = np.concatenate([np.sort(rng.choice(span, count, replace=False)) + 1 for span, count in spans])
    names = tuple(str(number + 1) for number in range(chromosomes))
    return Sites(names, offsets, pos, pos / _BP_PER_CM, np.ones(sites, dtype=bool), np.zeros(sites, dtype=bool))


class _GenePool:
    """Each block's ancestral haplotypes, and their frequencies in each population."""

    def __init__(self, rng: np.random.Generator, sites: Sites, populations: int, fst: float, block_cm: float) -> None:
        starts = np.ones(len(sites), dtype=bool)
        if block_cm:
            starts[1:] = (np.diff(sites.cm // block_cm) != 0) | (np.diff(sites.chromosome_index) != 0)
        self._rng, self._block = rng, np.cumsum(starts) - 1
        frequency = rng.beta(0.8, 1.2, (len(sites), 1))
        self._alleles = (rng.random((len(sites), _HAPLOTYPES_PER_BLOCK)) < frequency).astype(np.int8)
        concentration = np.full(_HAPLOTYPES_PER_BLOCK, (1 / fst - 1) / _HAPLOTYPES_PER_BLOCK)
        self._cumulative = rng.dirichlet(concentration, (populations, starts.sum())).cumsum(axis=2)[..., :-1]

    def draw(self, population: int | NDArray[np.int64]) -> NDArray[np.int8]:
        """One haplotype's alleles, given its population, or its population at each site."""
        chosen = (self._cumulative < self._rng.random((self._cumulative.shape[1], 1))).sum(axis=2)
        return self._alleles[np.arange(len(self._block)), chosen[population, self._block]]


def _mosaic(rng: np.random.Generator, sites: Sites, shares: Sequence[float], generations: float) -> NDArray[np.int64]:
    """One haplotype's source at each site."""
    redrawn = rng.random(len(sites)) > np.exp(-generations * np.abs(np.diff(sites.cm, prepend=0)) / 100)
    redrawn[sites.offsets[:-1]] = True
    return rng.choice(len(shares), redrawn.sum(), p=shares)[np.cumsum(redrawn) - 1]


def _sequence(rng: np.random.Generator, frequency: NDArray[np.float64], depth: NDArray[np.floating]) -> ReadCounts:
    total = rng.poisson(depth)
    derived = rng.binomial(total, frequency)
    site = np.flatnonzero(total).astype(np.int32)
    counts = (total - derived)[site].astype(np.int32), derived[site].astype(np.int32)
    return ReadCounts(("reads",), (False,), site, np.zeros_like(site), *counts)


def _count(names: tuple[str, ...], panels: Sequence[NDArray[np.int8]]) -> Sources:
    derived = np.column_stack([panel.sum(axis=0, dtype=np.int32) for panel in panels])
    members = tuple(tuple(f"{name}{number + 1}" for number in range(len(panels[0]))) for name in names)
    return Sources(names, 2 * len(panels[0]) - derived, derived, members)


class _Samples(Dataset):
    """Simulated calls, or reads if there are any."""

    name = "the simulation"
    paths = ()

    def __init__(self, sites: Sites, calls: NDArray[np.int8], reads: Sequence[ReadCounts] = ()) -> None:
        self._sites, self._calls, self._reads = sites, calls, reads

    def load(self, request: Request) -> Variants:
        return Variants(self._sites.chromosomes, self._sites.chromosome_index, self._sites.pos)

    def reader(self) -> GenomeReader:
        count, sites = self._calls.shape
        nowhere = np.zeros(sites, dtype=bool)
        view = View(self, np.arange(sites), swapped=nowhere)
        return GenomeReader(tuple(Genome(view, sample) for sample in range(count)), haploid_in_males=nowhere)

    def evidence(self, sample: int) -> Evidence:
        return "reads" if self._reads else "calls"

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        return self._calls[list(samples)].take(rows, axis=1)

    def reads(self, sample: int) -> ReadCounts:
        return self._reads[sample]
