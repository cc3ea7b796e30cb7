"""Tables of allele counts: admixfrog's reference and target files, and the table that holds target and sources."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.cohort import MISSING, ONE_ANCESTRAL, ONE_DERIVED, ReadCounts
from unbraid.ancestry.io import columns
from unbraid.ancestry.io.dataset import (
    MAX_COUNT,
    Dataset,
    Evidence,
    Request,
    Sample,
    Variants,
    paths_of,
    sample_from_file_name,
    site_keys,
    take_rows,
)
from unbraid.ancestry.io.karyotype import natural_order
from unbraid.errors import InputError
from unbraid.tables import Table, TableSource, read_table
from unbraid.threads import together
from unbraid.wording import listing

_KNOWN = (*columns.CHROMOSOME_NAMES, *columns.POSITION_NAMES, "ref", "alt", "tref", "talt", "target_dr")
_SITES_TO_JUDGE_DEPTH = 100
_SHARE_OF_EVEN_DEPTH = 0.95

# Indexed by the counts of the first and the second allele.
_CALL_OF_COUNTS = np.array([[MISSING, ONE_DERIVED, 2], [ONE_ANCESTRAL, 1, MISSING], [0, MISSING, MISSING]], np.int8)


class CountTable(Dataset):
    """The populations are pairs of columns whose names end in `suffixes`."""

    suffixes: tuple[str, str]

    def __init__(self, table: Table, paths: tuple[Path, ...]) -> None:
        self.name, self.paths, self._table = table.name, paths, table
        self._pairs = _column_pairs(table, self.suffixes)
        self.counted = tuple(self._pairs)

    def load(self, request: Request) -> Variants:
        table = self._table
        del self._table  # its text is many times the size of what is kept
        ref, alt, genetic = table.find("ref"), table.find("alt"), table.find("map", "cm")
        self._counts, (alleles, fault), (contigs, contig, pos), cm = together(
            lambda: {name: _counts(table, *self._pairs[name]) for name in request.counted},
            lambda: columns.alleles(table, ref, alt) if ref and alt else (None, None),
            lambda: _places(table),
            lambda: None if genetic is None else columns.genetic_positions(table, genetic),
        )
        return Variants(contigs, contig, pos, alleles, fault=fault, genetic=cm)

    def counts(self, population: str) -> NDArray[np.uint32]:
        return self._counts[population]


class ReferenceTable(CountTable):
    """`chrom, pos, ref, alt, map`, then `NAME_ref` and `NAME_alt` for each population."""

    suffixes = ("ref", "alt")


class PaintingTable(CountTable):
    """`chr, pos, target_dr`, then `NAME_anc` and `NAME_dr` for each source."""

    suffixes = ("anc", "dr")
    samples = (Sample("target"),)
    anonymous = polarised = True

    def load(self, request: Request) -> Variants:
        table = self._table
        derived = table.column("target_dr")
        if ancestral := table.find("target_anc"):
            self._calls = _calls_from_counts(_counts(table, ancestral, derived), table, table.frame.index.to_numpy())
        else:
            values = table.numbers(derived)
            called = np.isin(values, (0, 1, 2))
            if (wrong := ~(called | np.isnan(values) | np.isin(values, (-1, 9)))).any():
                raise columns.cell_error(table, derived, wrong, "0, 1 or 2 derived alleles, or NA")
            self._calls = np.where(called, values, MISSING).astype(np.int8)
        return super().load(request)

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        return np.tile(take_rows(self._calls, rows, MISSING), (len(samples), 1))


class TargetTable(Dataset):
    """`chrom, pos, tref, talt` and optionally `lib`. The alleles are those of the reference that it was made for."""

    options = ("gt_mode",)
    anonymous = only_covered_sites = True

    def __init__(self, table: Table, paths: tuple[Path, ...], gt_mode: bool) -> None:
        self.name, self.paths, self._gt_mode = table.name, paths, gt_mode
        self.samples = (sample_from_file_name(paths[0]) if paths else Sample("target"),)
        contigs, contig, pos = _places(table)
        counts = _counts(table, table.column("tref"), table.column("talt"))
        keys, first = site_keys(contig, pos), np.arange(len(pos))
        site = first
        if (keys[1:] <= keys[:-1]).any():  # a site has a row for each library
            _, first, site = np.unique(keys, return_index=True, return_inverse=True)
        self._variants = Variants(contigs, contig[first], pos[first])
        if gt_mode:
            totals = np.array([np.bincount(site, weights) for weights in counts], dtype=np.uint32)
            self._calls = _calls_from_counts(totals, table, table.frame.index.to_numpy()[first])
        else:
            self._reads = _read_counts(table, site, counts)
            if len(pos) >= _SITES_TO_JUDGE_DEPTH and (counts[0] + counts[1] == 2).mean() > _SHARE_OF_EVEN_DEPTH:
                self.warnings = (
                    f"{self.name}: nearly every site has exactly two reads. If these are genotypes, add --gt-mode.",
                )

    def load(self, request: Request) -> Variants:
        variants = self._variants
        del self._variants  # the dataset is sent to workers, which do not need it
        return variants

    def evidence(self, sample: int) -> Evidence:
        return "calls" if self._gt_mode else "reads"

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        return np.tile(take_rows(self._calls, rows, MISSING), (len(samples), 1))

    def reads(self, sample: int) -> ReadCounts:
        return self._reads


def open_table(source: TableSource, gt_mode: bool) -> Dataset:
    """Read a table, and tell from its columns which of the three it is."""
    table = read_table(source, known=_KNOWN)
    paths = paths_of(source)
    if table.frame.empty:
        raise InputError(f"{table.name}: there is no row below the header. Give a table with a row for each site.")
    if table.find("target_dr"):
        return PaintingTable(table, paths)
    if table.find("tref", "talt"):
        return TargetTable(table, paths, gt_mode)
    if (reference := ReferenceTable(table, paths)).counted:
        return reference
    raise InputError(
        f"{table.name}: the columns are {listing(table.frame.columns)}, which is no known table of genotypes. Expected "
        "'chr pos target_dr s1_anc s1_dr ...', or admixfrog's 'chrom,pos,tref,talt' or 'chrom,pos,ref,alt,map,"
        "NAME_ref,NAME_alt,...'. Rename the columns, or give a VCF, BCF, EIGENSTRAT, PLINK, BAM or CRAM file."
    )


def _column_pairs(table: Table, suffixes: tuple[str, str]) -> dict[str, tuple[str, str]]:
    halves: dict[str, dict[str, str]] = {}
    names: dict[str, str] = {}
    for column in table.frame.columns:
        match = re.fullmatch(rf"(.+)[_. -]({'|'.join(suffixes)})", column, re.IGNORECASE)
        if match and match[1].lower() != "target":
            name = names.setdefault(match[1].lower(), match[1])
            halves.setdefault(name, {})[match[2].lower()] = column
    for name, found in halves.items():
        if lacking := set(suffixes).difference(found):
            raise InputError(
                f"{table.name}: the column {listing(found.values())} has no partner '{name}_{lacking.pop()}'. "
                "Add that column, or delete this one."
            )
    numbered = all(re.fullmatch(r"[sS][0-9]+", name) for name in halves)
    order = sorted(halves, key=natural_order) if numbered else halves
    return {name: (halves[name][suffixes[0]], halves[name][suffixes[1]]) for name in order}


def _places(table: Table) -> tuple[tuple[str, ...], NDArray[np.int32], NDArray[np.int64]]:
    contigs, contig = columns.chromosomes(table, table.column(*columns.CHROMOSOME_NAMES))
    return contigs, contig, columns.positions(table, table.column(*columns.POSITION_NAMES))


def _counts(table: Table, first: str, second: str) -> NDArray[np.uint32]:
    """[2, rows]. Where one count is empty both are 0, because the other alone would pass for a fixed allele."""
    pair = [columns.whole_numbers(table, column, "a count", 0, MAX_COUNT, empty=-1) for column in (first, second)]
    counts = np.array(pair, dtype=np.uint32)
    counts[:, (pair[0] < 0) | (pair[1] < 0)] = 0
    return counts


def _calls_from_counts(counts: NDArray[np.uint32], table: Table, lines: NDArray[np.int64]) -> NDArray[np.int8]:
    if (wrong := counts[0] + counts[1] > 2).any():
        row = wrong.argmax()
        raise table.error(
            lines[row],
            f"the target has {counts[:, row].sum()} alleles at this site, but a genotype has at most 2. "
            "If these are reads, give them as tref and talt, without --gt-mode.",
        )
    return _CALL_OF_COUNTS[counts[0], counts[1]]


def _read_counts(table: Table, site: NDArray[np.intp], counts: NDArray[np.uint32]) -> ReadCounts:
    library = table.find("lib", "library")
    classes, read_class = columns.labels(table, library) if library else (("all",), np.zeros(len(site), np.int32))
    deaminated = tuple(bool(re.search(r"(?<!no)(?<!non)(?<!no_)deam$", name.lower())) for name in classes)
    return ReadCounts(classes, deaminated, site.astype(np.int32), read_class, *counts.astype(np.int32))
