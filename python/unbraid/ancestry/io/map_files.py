"""Genetic maps in the layouts of PLINK, EIGENSTRAT, HapMap, Eagle, SHAPEIT, RFMix and deCODE."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unbraid.ancestry.io import columns
from unbraid.ancestry.io.dataset import Variants
from unbraid.ancestry.io.file_sets import read_snp_file
from unbraid.errors import InputError
from unbraid.tables import Table, TableSource, read_table
from unbraid.wording import listing

_CM_NAMES = ["cM", "Map(cM)", "Genetic_Map(cM)", "gposition", "genetic position", "genetic position (cM)", "pos cm"]
_CM_NAMES += ["position(cM)", "genetic map", "genetic distance", "gen pos", "map", "cumulative cM", "centimorgans"]
_MORGAN_NAMES = ("Morgans", "Morgan", "M", "Map(M)", "Genetic_Map(M)", "position(M)", "genetic position (M)")
# deCODE gives intervals, and each genetic position belongs to the interval's end.
_POSITION_NAMES = (*columns.POSITION_NAMES, "End")
_LARGEST_CM = 10_000
_KNOWN = (*columns.CHROMOSOME_NAMES, *_POSITION_NAMES, *_CM_NAMES, *_MORGAN_NAMES[:2], "Rate(cM/Mb)", "cMperMb")


@dataclass(frozen=True)
class MapFile:
    name: str
    points: Variants  # its only contig is "" if nothing names the chromosome
    in_morgans: bool


def read_map_file(source: TableSource) -> MapFile:
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".snp":
        return MapFile(str(source), read_snp_file(Path(source)), in_morgans=True)
    table = read_table(source, known=_KNOWN, header=None)
    if table.frame.empty:
        raise InputError(f"{table.name}: there is no row below the header. Give a map with a row for each position.")
    chromosome, position, genetic = _named_columns(table) if table.has_header else _unnamed_columns(table)
    contigs: tuple[str, ...]
    if chromosome is None:
        named = re.search(r"(?i)chr(?:om)?[_.-]?([0-9]+|X)", Path(table.name).name)
        contigs, contig = (named[1] if named else "",), np.zeros(len(table.frame), dtype=np.int32)
    else:
        contigs, contig = columns.chromosomes(table, chromosome)
    pos, values = columns.positions(table, position), columns.genetic_positions(table, genetic)
    return MapFile(table.name, Variants(contigs, contig, pos, genetic=values), genetic == table.find(*_MORGAN_NAMES))


def _named_columns(table: Table) -> tuple[Hashable | None, Hashable, Hashable]:
    genetic = table.find(*_CM_NAMES, *_MORGAN_NAMES)
    if genetic is None:
        raise InputError(
            f"{table.name}: expected a column of cumulative genetic positions named 'cM' or 'Map(cM)', but the columns "
            f"are {listing(table.frame.columns)}. Add or rename one; a rate in cM/Mb is not enough."
        )
    return table.find(*columns.CHROMOSOME_NAMES), table.column(*_POSITION_NAMES), genetic


def _unnamed_columns(table: Table) -> tuple[Hashable | None, Hashable, Hashable]:
    """Without a header, the layouts differ in their width and in where the base pairs stand."""
    width = table.frame.shape[1]
    sizes = [_largest_whole_number(table, column) for column in range(min(width, 4))]
    if width in (4, 6) and sizes[3] > 0 and (sizes[3] >= sizes[1] or sizes[2] == 0):
        return 0, 3, 2  # PLINK: chromosome, ID, cM, bp
    if width == 4 and sizes[1] > 0:
        return 0, 1, 3  # HapMap and Eagle: chromosome, bp, rate, cM
    if width == 3 and sizes[2] > max(sizes[:2]) and sizes[2] > _LARGEST_CM:
        return 0, 2, 1  # PLINK without its IDs
    if width == 3 and sizes[1] > sizes[0]:
        return 0, 1, 2  # RFMix: chromosome, bp, cM
    if width == 3 and sizes[0] > 0:
        names, _ = columns.labels(table, 1)
        is_chromosome = all(re.fullmatch(r"(?i)(chr)?([1-9][0-9]?|X)", name) for name in names)
        return (1 if is_chromosome else None), 0, 2  # SHAPEIT: bp, chromosome or rate, cM
    if width == 4:
        return 0, 3, 2  # reading it as PLINK's names the cell at fault
    raise InputError(
        f"{table.name}: cannot tell which of its {width} columns hold base pairs and cM. "
        "Add a header that names the columns 'chrom', 'pos' and 'cM'."
    )


def _largest_whole_number(table: Table, column: int) -> float:
    """0 if the column's first cells are not all whole numbers."""
    cells = table.frame[column].iloc[:: max(1, len(table.frame) // 200)].tolist()
    whole = [re.fullmatch(r"(?i)[0-9]+(\.0+)?|[1-9](\.[0-9]+)?e\+0?[5-9]", cell) for cell in cells]
    return max(map(float, cells)) if all(whole) else 0
