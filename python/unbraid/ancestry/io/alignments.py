"""BAM and CRAM: reads are counted at the sites of the reference panel."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from unbraid._core import genotypes
from unbraid.ancestry.cohort import ReadCounts
from unbraid.ancestry.io.dataset import Dataset, Evidence, Request, Sample, Variants, sample_from_file_name
from unbraid.ancestry.io.htslib import open_alignments
from unbraid.errors import InputError
from unbraid.wording import listing

if TYPE_CHECKING:
    from pysam import AlignmentFile, FastaFile

    from unbraid._core.genotypes import PileupCounts

_THIRD_ALLELE = "a third allele"
# In the order of `Skip` in cpp/genotypes/pileup.hpp.
_SKIP_REASONS = (
    "duplicate, secondary or failed",
    "below --min-mapq",
    "below --min-length",
    "below --min-baseq",
    "a transition near the read's end",
    _THIRD_ALLELE,
)
_READS_AT_ONCE = 4096
# Errors make under 1% of bases a third allele. At positions of another assembly, half of them are.
_TOLERATED_THIRD_ALLELES = 0.2
_BASES_TO_JUDGE_ASSEMBLY = 50


@dataclass(frozen=True)
class ReadFilter:
    min_mapq: int = 25
    min_baseq: int = 20
    min_length: int = 35
    deam_bases: int = 3  # how far from a read's ends deamination is looked for


class Alignments(Dataset):
    options = ("fasta", "min_mapq", "min_baseq", "min_length", "deam_bases")
    needs_panel = only_covered_sites = True

    def __init__(self, path: Path, is_cram: bool, fasta: Path | None, read_filter: ReadFilter) -> None:
        self.name, self.paths = str(path), (path.absolute(),)
        self._is_cram, self._fasta, self._filter = is_cram, fasta, read_filter
        with open_alignments(self.paths[0], is_cram, fasta) as (file, _):
            groups = [group for group in file.header.to_dict().get("RG", []) if "SM" in group]
            self._contigs = file.references
        names = list(dict.fromkeys(group["SM"] for group in groups))
        self.anonymous = len(names) < 2
        self.samples = (sample_from_file_name(path),) if self.anonymous else tuple(map(Sample, names))
        self._sample_of_group = {group.get("ID"): names.index(group["SM"]) for group in groups}

    def load(self, request: Request) -> Variants:
        panel = request.panel
        assert panel is not None and panel.alleles is not None
        contig_of = dict(zip(request.chromosome_keys(self._contigs), self._contigs, strict=True))
        if contig_of.keys().isdisjoint(panel.contigs):
            raise InputError(
                f"{self.name}: its contigs are {listing(self._contigs)}, but the reference has "
                f"{listing(panel.contigs)}. Give files of one genome assembly."
            )
        counts = self._pile_up(panel, contig_of)
        self._judge(counts)

        row, read_class, allele = counts["bases"].reshape(-1, 3).T
        covered, site = np.unique(row, return_inverse=True)

        names = tuple(f"{group}_{'deam' if deaminated else 'nodeam'}" for group, deaminated in counts["classes"])
        deaminated = tuple(deaminated for _, deaminated in counts["classes"])
        owners = np.array([0 if self.anonymous else self._sample_of_group.get(key[0], -1) for key in counts["classes"]])
        self._reads = [
            ReadCounts(names, deaminated, site[own].astype(np.int32), read_class[own], 1 - allele[own], allele[own])
            for own in (owners[read_class] == sample for sample in range(len(self.samples)))
        ]
        contigs = tuple(contig_of.get(key, key) for key in panel.contigs)
        return Variants(contigs, panel.contig[covered], panel.pos[covered], panel.alleles[:, covered])

    def evidence(self, sample: int) -> Evidence:
        return "reads"

    def reads(self, sample: int) -> ReadCounts:
        return self._reads[sample]

    def _pile_up(self, panel: Variants, contig_of: dict[str, str]) -> PileupCounts:
        assert panel.alleles is not None
        pileup = genotypes.Pileup(**vars(self._filter))
        bounds = np.searchsorted(panel.contig, np.arange(len(panel.contigs) + 1)).tolist()
        with open_alignments(self.paths[0], self._is_cram, self._fasta) as (file, fasta):
            for key, (first, end) in zip(panel.contigs, pairwise(bounds), strict=True):
                if key in contig_of and end > first:
                    pos, alleles = panel.pos[first:end], panel.alleles[:, first:end].copy()
                    reads = _reads_over(file, fasta, contig_of[key], (pos - 1).tolist())
                    while lines := "\n".join(islice(reads, _READS_AT_ONCE)):
                        pileup.add_reads(lines, first, pos, alleles)
        return pileup.counts()

    def _judge(self, counts: PileupCounts) -> None:
        skipped = {reason: count for reason, count in zip(_SKIP_REASONS, counts["skipped"], strict=True) if count}
        counted, foreign = len(counts["bases"]) // 3, skipped.get(_THIRD_ALLELE, 0)
        if counted + foreign >= _BASES_TO_JUDGE_ASSEMBLY and foreign > _TOLERATED_THIRD_ALLELES * (counted + foreign):
            raise InputError(
                f"{self.name}: {foreign:,} of its {counted + foreign:,} bases at the reference's sites are neither of "
                "the site's alleles. Give a reference of the assembly and strand that the reads were aligned to."
            )
        if not counted:
            raise InputError(
                f"{self.name}: no read that passes the filters covers a site of the reference. Check that both are of "
                "one assembly and region, or lower --min-mapq, --min-baseq or --min-length."
            )
        self.settings = vars(self._filter) | {f"reads_skipped_in {self.name}": skipped}
        if unclassified := counts["unclassified"]:
            self.warnings = (
                f"{self.name}: {unclassified:,} reads have no MD tag, so they count as not deaminated. "
                "Give the assembly with --fasta, or add the tags with samtools calmd.",
            )


def _reads_over(file: AlignmentFile, fasta: FastaFile | None, contig: str, starts: list[int]) -> Iterator[str]:
    """The reads that cover one of the zero-based `starts`, as the kernel takes them."""
    upcoming = starts[0]
    for read in file.fetch(contig, max(starts[0], 0), starts[-1] + 1):
        if read.reference_start > upcoming:
            upcoming = starts[bisect_left(starts, read.reference_start)]
        if upcoming < (end := read.reference_end or 0):
            if fasta is None or read.has_tag("MD"):
                yield read.to_string()
            else:
                yield f"{read.to_string()}\t*R:Z:{fasta.fetch(contig, read.reference_start, end)}"
