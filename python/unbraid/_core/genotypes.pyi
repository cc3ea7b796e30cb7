"""Loops over genotype files and calls. Calls are coded as in `unbraid.ancestry.cohort`."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

class VcfColumns(TypedDict):
    line_count: int
    contig_names: list[bytes]  # one for each run of records on the same contig
    contig: NDArray[np.int32]
    pos: NDArray[np.int64]
    ref: NDArray[np.uint8]
    alt: NDArray[np.uint8]
    ancestral: NDArray[np.uint8]
    fault: NDArray[np.uint8]
    calls: NDArray[np.int8]  # [samples, records], flattened
    depths: NDArray[np.uint16]  # [samples, records, 2], flattened; empty if no record has AD
    likelihoods: NDArray[np.float32]  # [samples, records, 3], flattened; empty if no record has any

def parse_vcf_lines(
    text: bytes,
    *,
    first_line: int,
    sample_count: int,
    calls: Sequence[int],
    depths: Sequence[int],
    likelihoods: Sequence[int],
    use_pl: bool,
    use_gl: bool,
) -> VcfColumns:
    """Parse data lines, decoding each field for the samples listed. A ValueError starts with the line's number."""

def unpack_calls(
    records: NDArray[np.uint8],
    samples: NDArray[np.int64],
    sites: NDArray[np.int64],
    out: NDArray[np.int8],
    *,
    first_column: int,
    record_per_site: bool,
    high_bits_first: bool,
    call_of_code: Sequence[int],
) -> None:
    """Decode two-bit genotypes into `out` [samples, columns], from `first_column` on. Site -1 gives missing calls."""

def swap_alleles(calls: NDArray[np.int8], where: NDArray[np.bool_]) -> None:
    """Exchange the two alleles in one sample's calls."""

def make_haploid(calls: NDArray[np.int8], where: NDArray[np.bool_]) -> None:
    """Turn one sample's homozygotes into single alleles, and its heterozygotes into missing calls."""

def add_alleles(calls: NDArray[np.int8], counts: NDArray[np.uint32]) -> None:
    """Add one sample's alleles to `counts` [2, sites]."""

class PileupCounts(TypedDict):
    classes: list[tuple[str, bool]]  # read group, and whether deaminated
    bases: NDArray[np.int32]  # the row, class and allele of each base, in turn
    skipped: list[int]  # by reason
    unclassified: int

class Pileup:
    def __init__(self, *, min_mapq: int, min_baseq: int, min_length: int, deam_bases: int) -> None: ...
    def add_reads(self, lines: str, first_row: int, pos: NDArray[np.int64], alleles: NDArray[np.uint8]) -> None: ...
    def counts(self) -> PileupCounts: ...
