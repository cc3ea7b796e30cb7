"""Samples of any dataset, seen at the cohort's sites and with its order of alleles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from unbraid._core import genotypes
from unbraid.ancestry.cohort import MISSING, ONE_ANCESTRAL, ONE_DERIVED, ReadCounts
from unbraid.ancestry.io.dataset import ABSENT, Dataset, take_rows

_DEPTH_FOR_GENOTYPE = 8
_MINOR_SHARE_OF_HETEROZYGOTE = 0.2
_DECISIVE_LIKELIHOOD_RATIO = 10

# Indexed by call; MISSING picks the last row.
_LIKELIHOODS_OF_CALL = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0.5, 0], [0, 0.5, 1], [1, 1, 1]], np.float32)


@dataclass(frozen=True, eq=False)
class View:
    dataset: Dataset
    rows: NDArray[np.int64]  # the dataset's row for each site, or ABSENT
    swapped: NDArray[np.bool_]  # its first allele is the derived one


@dataclass(frozen=True)
class Genome:
    view: View
    sample: int
    pseudo_haploid: bool = False
    male: bool = False


@dataclass(frozen=True)
class GenomeReader:
    """The `SampleReader` of every cohort that comes from this package."""

    genomes: tuple[Genome, ...]
    haploid_in_males: NDArray[np.bool_]

    def calls(self, samples: Sequence[int]) -> NDArray[np.int8]:
        genomes = [self.genomes[sample] for sample in samples]
        runs = groupby(genomes, lambda genome: (genome.view, genome.view.dataset.evidence(genome.sample)))
        parts = [_unrecoded_calls(view, evidence, [genome.sample for genome in run]) for (view, evidence), run in runs]
        everywhere = np.ones_like(self.haploid_in_males)
        calls = parts[0] if len(parts) == 1 else np.vstack([np.empty((0, len(everywhere)), np.int8), *parts])
        for row, genome in zip(calls, genomes, strict=True):
            genotypes.swap_alleles(row, genome.view.swapped)
            if genome.pseudo_haploid or genome.male:
                genotypes.make_haploid(row, everywhere if genome.pseudo_haploid else self.haploid_in_males)
        return calls

    def likelihoods(self, sample: int) -> NDArray[np.float32]:
        genome = self.genomes[sample]
        view = genome.view
        if view.dataset.evidence(genome.sample) != "likelihoods":
            return _LIKELIHOODS_OF_CALL[self.calls([sample])[0]]
        likelihoods = take_rows(view.dataset.likelihoods(genome.sample), view.rows, 1)
        likelihoods[view.swapped] = likelihoods[view.swapped, ::-1]
        return likelihoods

    def reads(self, sample: int) -> ReadCounts:
        genome = self.genomes[sample]
        reads = reads_at_sites(genome.view, genome.sample)
        swapped = genome.view.swapped[reads.site]
        ancestral = np.where(swapped, reads.derived, reads.ancestral)
        return replace(reads, ancestral=ancestral, derived=reads.ancestral + reads.derived - ancestral)


def _unrecoded_calls(view: View, evidence: str, samples: list[int]) -> NDArray[np.int8]:
    if evidence == "calls":
        return view.dataset.calls(samples, view.rows)
    if evidence == "reads":
        return np.array([_calls_from_reads(reads_at_sites(view, sample), len(view.rows)) for sample in samples])
    return np.array([_calls_from_likelihoods(take_rows(view.dataset.likelihoods(s), view.rows, 1)) for s in samples])


def reads_at_sites(view: View, sample: int) -> ReadCounts:
    """Renumber a dataset's reads by site, add up repeated rows, and keep the classes that are left, in name order."""
    reads = view.dataset.reads(sample)
    # The spare last entry takes the sites that the dataset lacks.
    site_of_row = np.full(max(int(view.rows.max()), int(reads.site.max(initial=0))) + 2, ABSENT)
    site_of_row[view.rows] = np.arange(len(view.rows))
    site = site_of_row[reads.site]
    kept = (site != ABSENT) & (reads.ancestral + reads.derived > 0)
    in_use = np.flatnonzero(np.bincount(reads.read_class[kept])) if kept.any() else [0]
    classes = sorted(in_use, key=reads.classes.__getitem__)
    rank = np.zeros(len(reads.classes), dtype=np.int64)
    rank[classes] = np.arange(len(classes))
    keys, row = np.unique(site[kept] * len(classes) + rank[reads.read_class[kept]], return_inverse=True)
    counts = (np.bincount(row, alleles[kept], len(keys)) for alleles in (reads.ancestral, reads.derived))
    return ReadCounts(
        tuple(reads.classes[index] for index in classes),
        tuple(reads.deaminated[index] for index in classes),
        *(values.astype(np.int32) for values in (*np.divmod(keys, len(classes)), *counts)),
    )


def _calls_from_reads(reads: ReadCounts, site_count: int) -> NDArray[np.int8]:
    """A genotype where the reads are deep, and otherwise the commoner allele. Neither allele is favoured."""
    first, second = (np.bincount(reads.site, counts, site_count) for counts in (reads.ancestral, reads.derived))
    depth = first + second
    deep = depth >= _DEPTH_FOR_GENOTYPE
    both = (first == second) | (deep & (np.minimum(first, second) >= _MINOR_SHARE_OF_HETEROZYGOTE * depth))
    cases = [depth == 0, both, deep & (first > second), deep, first > second]
    return np.select(cases, [MISSING, 1, 0, 2, ONE_ANCESTRAL], ONE_DERIVED).astype(np.int8)


def _calls_from_likelihoods(likelihoods: NDArray[np.float32]) -> NDArray[np.int8]:
    """A genotype where one stands out, and otherwise one allele if the other's homozygote is ruled out."""
    none, one, two = likelihoods.T
    ratio = _DECISIVE_LIKELIHOOD_RATIO
    genotype_cases = [none > ratio * (one + two), one > ratio * (none + two), two > ratio * (none + one)]
    cases = [*genotype_cases, none > ratio * two, two > ratio * none]
    return np.select(cases, [0, 1, 2, ONE_ANCESTRAL, ONE_DERIVED], MISSING).astype(np.int8)
