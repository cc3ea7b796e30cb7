"""Twin of cpp/genotypes/pileup.cpp, which leaves the meaning of CIGAR and MD to pysam."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pysam import AlignedSegment, AlignmentFile, FastaFile

THIRD_ALLELE = "a third allele"

# Unmapped, secondary, failed the vendor's checks, duplicate, supplementary.
_UNUSABLE_FLAGS = 0x4 | 0x100 | 0x200 | 0x400 | 0x800
_TRANSITIONS = {"CT", "TC", "GA", "AG"}
_NO_GROUP = "all"

# Damage is C to T at either end of the molecule or, in double-stranded libraries, G to A at its 3' end. Files hold
# the forward strand, on which a reverse read's C to T appears as G to A. By strand: at the left end, and the right.
_DAMAGE = {False: ({"CT"}, {"CT", "GA"}), True: ({"CT", "GA"}, {"GA"})}


@dataclass(frozen=True)
class ContigSites:
    contig: str
    first_row: int  # of the panel
    starts: list[int]  # zero-based and sorted
    ref: str
    alt: str


class Pileup:
    def __init__(self, file: AlignmentFile, fasta: FastaFile | None, read_filter) -> None:
        self._file, self._fasta, self._filter = file, fasta, read_filter
        self.classes: dict[tuple[str, bool], int] = {}  # numbered by read group and whether deaminated
        self.bases = array("i")  # row of the panel, class and allele of each base counted
        self.skipped: Counter[str] = Counter()  # reads over a site that do not count there, by reason
        self.unclassified = 0

    def add_contig(self, sites: ContigSites) -> None:
        starts = sites.starts
        counted_by_mate: dict[str | None, list[int]] = {}
        for read in self._file.fetch(sites.contig, max(starts[0], 0), starts[-1] + 1):
            first = bisect_left(starts, read.reference_start)
            if first == len(starts) or starts[first] >= (end := read.reference_end or 0):
                continue
            if flaw := self._flaw(read):
                self.skipped[flaw] += 1
                continue
            covered: Sequence[int] = range(first, bisect_left(starts, end, first))
            # Overlapping mates come from one molecule, which must count once.
            if read.is_paired and (taken := counted_by_mate.pop(read.query_name, None)):
                covered = [site for site in covered if site not in taken]
            counted = self._add_read(read, sites, covered)
            if read.is_paired and read.reference_start <= read.next_reference_start < end:
                counted_by_mate[read.query_name] = counted

    def _flaw(self, read: AlignedSegment) -> str | None:
        if read.flag & _UNUSABLE_FLAGS:
            return "duplicate, secondary or failed"
        if read.mapping_quality < self._filter.min_mapq:
            return "below --min-mapq"
        return "below --min-length" if read.query_length < (self._filter.min_length or 1) else None

    def _add_read(self, read: AlignedSegment, sites: ContigSites, covered: Sequence[int]) -> list[int]:
        """Return the sites at which the read counted."""
        bases, qualities, positions = read.query_sequence or "", read.query_qualities, _positions(read)
        read_class, counted = None, []
        for site in covered:
            if sites.starts[site] not in positions:
                continue
            offset, alleles = positions.index(sites.starts[site]), sites.ref[site] + sites.alt[site]
            if qualities is not None and qualities[offset] < self._filter.min_baseq:
                self.skipped["below --min-baseq"] += 1
            elif alleles in _TRANSITIONS and min(offset, len(bases) - 1 - offset) < self._filter.deam_bases:
                # Here damage looks like the other allele. Both alleles are left out, so that neither is favoured.
                self.skipped["a transition near the read's end"] += 1
            elif bases[offset] not in alleles:
                self.skipped[THIRD_ALLELE] += 1
            else:
                if read_class is None:
                    group = str(read.get_tag("RG")) if read.has_tag("RG") else _NO_GROUP
                    key = group, self._is_deaminated(read, bases, positions)
                    read_class = self.classes.setdefault(key, len(self.classes))
                self.bases.extend((sites.first_row + site, read_class, alleles.index(bases[offset])))
                counted.append(site)
        return counted

    def _is_deaminated(self, read: AlignedSegment, bases: str, positions: Sequence[int | None]) -> bool:
        reach = min(self._filter.deam_bases, len(bases))
        if reach == 0 or (assembly := self._assembly_if_different(read)) is None:
            return False
        ends = range(reach), range(len(bases) - reach, len(bases))
        for offsets, damage in zip(ends, _DAMAGE[read.is_reverse], strict=True):
            for offset in offsets:
                if (position := positions[offset]) is not None:
                    place = position - read.reference_start
                    if assembly[place : place + 1].upper() + bases[offset] in damage:
                        return True
        return False

    def _assembly_if_different(self, read: AlignedSegment) -> str | None:
        """The assembly's bases under a read, unless they are unknown, or known to be the read's own."""
        if read.has_tag("MD"):
            return None if str(read.get_tag("MD")).isdigit() else read.get_reference_sequence()
        if self._fasta is not None:
            return self._fasta.fetch(read.reference_name, read.reference_start, read.reference_end)
        self.unclassified += 1
        return None


def _positions(read: AlignedSegment) -> Sequence[int | None]:
    """Where each base of the read is aligned. Most reads have no gap or clip, and need no list."""
    if len(read.cigartuples or ()) == 1:
        return range(read.reference_start, read.reference_start + read.query_length)
    return read.get_reference_positions(full_length=True)
