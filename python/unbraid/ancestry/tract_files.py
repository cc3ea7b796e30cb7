"""Tracts as text: tracts.bed for genome tools, and tracts.tsv with every column."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from unbraid.result_tables import joined, text_cell

if TYPE_CHECKING:
    from unbraid.ancestry.painting import Painting

# Would split a field, make the line a comment, or be taken for markup or a formula.
_UNSAFE_IN_BED = re.compile(r"""[^!-~]|[%|<>&"]|^[#=+\-@]""")
_BEST_BED_SCORE = 1000
_TARGETS_AT_ONCE = 16


def write_tract_files(painting: Painting, folder: Path) -> None:
    """Write a few targets at a time. A cohort has millions of tracts, so the text is put together by Arrow."""
    numbers = range(len(painting.targets))
    with (folder / "tracts.bed").open("wb") as bed, (folder / "tracts.tsv").open("wb") as tsv:
        for first in numbers[::_TARGETS_AT_ONCE]:
            parts = (painting.store.read("tracts", number) for number in numbers[first : first + _TARGETS_AT_ONCE])
            (tracts,) = pa.concat_tables(parts).combine_chunks().to_batches()
            if first == 0:
                tsv.write("\t".join(tracts.column_names).encode() + b"\n")
            _write_lines(bed, _bed_fields(tracts))
            _write_lines(tsv, [_text(column, text_cell) for column in tracts.columns])


def _bed_fields(tracts: pa.RecordBatch) -> list[pa.Array]:
    chrom, start, end, *labels = (
        _text(tracts[name], _bed_word) for name in ("chrom", "start", "end", "target", "source", "zygosity")
    )
    score = pc.round(pc.multiply(tracts["confidence"], _BEST_BED_SCORE))
    return [chrom, start, end, pc.binary_join_element_wise(*labels, "|"), score.cast(pa.int32()).cast(pa.string())]


def _text(column: pa.Array, escape: Callable[[str], str]) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return pa.array([escape(name) for name in column.dictionary.to_pylist()]).take(column.indices)
    if pa.types.is_floating(column.type):
        column = pc.round(column.cast(pa.float64()), 5)
    return column.cast(pa.string())


def _bed_word(name: str) -> str:
    return _UNSAFE_IN_BED.sub(lambda match: quote(match[0], safe="").replace("-", "%2D"), name)


def _write_lines(file: BinaryIO, fields: list[pa.Array]) -> None:
    file.write(joined(pc.binary_join_element_wise(*fields, "\t"), "\n"))
    file.write(b"\n")
