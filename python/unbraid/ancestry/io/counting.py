"""Count the alleles of the sources, and find which allele is ancestral."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unbraid._core import genotypes
from unbraid.ancestry.cohort import Sources
from unbraid.ancestry.io.dataset import UNKNOWN_ALLELE, Dataset, batches, take_rows
from unbraid.ancestry.io.genomes import GenomeReader
from unbraid.ancestry.io.layout import Layout
from unbraid.ancestry.io.selection import Group, Selection
from unbraid.errors import InputError

type Counts = dict[Group, NDArray[np.uint32]]  # each [2, sites], in the panel's order of alleles

_ALLELES_TO_CALL_FIXED = 10
_SITES_TO_LOOK_AT = 200_000

# Sites at which all sources have the alleles named, how many of them are needed, and at what share the target may have
# only the other allele. Even a genome unlike every source stays near half of these shares.
_ORDER_CHECKS = {"the ref": ([0], 30, 0.75), "the alt": ([1], 30, 0.75), "one": ([0, 1], 200, 0.4)}


@dataclass(frozen=True)
class Polarity:
    known: NDArray[np.bool_]
    swapped: NDArray[np.bool_]  # the panel's second allele is the ancestral one
    origin: str


def count_alleles(group: Group, members: GenomeReader, panel: Dataset, layout: Layout) -> NDArray[np.uint32]:
    counts = np.zeros((2, len(layout.sites)), dtype=np.uint32)
    for name in group.counted:
        counts += layout.sites.pick(panel.counts(name))
    for batch in batches(range(len(group.samples)), len(layout.sites)):
        for calls in members.calls(batch):
            genotypes.add_alleles(calls, counts)
    if not counts.any():
        raise InputError(f"{panel.name}: {group.name!r} has no data at the sites to paint. Choose other samples.")
    return counts


def check_allele_order(dataset: Dataset, reader: GenomeReader, selection: Selection, counts: Counts) -> None:
    """A target without allele letters relies on the reference's order; the wrong order shows as foreign alleles."""
    some = slice(None, None, -(-len(reader.haploid_in_males) // _SITES_TO_LOOK_AT))
    pooled = np.array([counts[source][:, some] for source in selection.sources]).sum(axis=0)
    own = np.zeros(pooled.shape, dtype=np.uint32)
    genotypes.add_alleles(reader.calls([0])[0, some], own)
    fixed = (pooled >= _ALLELES_TO_CALL_FIXED) & (pooled[::-1] == 0)
    seen = own > 0
    foreign_sites = np.count_nonzero(fixed & seen[::-1] & ~seen, axis=1)
    judged_sites = np.count_nonzero(fixed & (seen[0] | seen[1]), axis=1)
    for name, (alleles, needed, tolerated) in _ORDER_CHECKS.items():
        foreign, judged = foreign_sites[alleles].sum(), judged_sites[alleles].sum()
        if judged >= needed and foreign > tolerated * judged:
            raise InputError(
                f"{dataset.name}: at {foreign:,} of {judged:,} sites where all sources have {name} allele, it has only "
                f"the other. So its tref and talt do not count the ref and alt of {selection.panel.name}, as happens "
                "after PLINK reorders alleles. Give the reference that it was made with, or the target as VCF or BAM."
            )


def find_polarity(selection: Selection, layout: Layout, counts: Counts) -> Polarity:
    nowhere = np.zeros(len(layout.sites), dtype=bool)
    if selection.outgroup is not None:
        has_first, has_second = counts[selection.outgroup] > 0
        return Polarity(has_first ^ has_second, has_second & ~has_first, f"outgroup {selection.outgroup.name}")
    if selection.panel.polarised:
        return Polarity(~nowhere, nowhere, "as given")
    for dataset, view in layout.views.items():
        variants = layout.usable[dataset].variants
        if variants.ancestral is not None and variants.alleles is not None:
            agrees = (variants.alleles == variants.ancestral) & (variants.ancestral != UNKNOWN_ALLELE)
            is_first, is_second = (take_rows(row, view.rows, False) for row in agrees)
            return Polarity(is_first | is_second, np.where(view.swapped, is_first, is_second), "AA tag")
    return Polarity(nowhere, nowhere, "unknown")


def as_sources(groups: Sequence[Group], panel: Dataset, counts: Counts, polarity: Polarity) -> Sources:
    ancestral, derived = np.empty((2, len(polarity.known), len(groups)), dtype=np.int32)
    for column, group in enumerate(groups):
        ancestral[:, column], derived[:, column] = np.where(polarity.swapped, counts[group][::-1], counts[group])
    members = tuple(tuple(panel.samples[sample].name for sample in group.samples) for group in groups)
    return Sources(tuple(group.name for group in groups), ancestral, derived, members if any(members) else ())
