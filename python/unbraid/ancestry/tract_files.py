"""Tracts as text: tracts.bed for genome tools, and tracts.tsv with every column."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from unbraid.ancestry.store import FolderStore
from unbraid.result_tables import joined, text_cell

# Would split a field, make the line a comment, or be taken for markup or a formula.
_UNSAFE_IN_BED = re.compile(r"""[^!-~]|[%|<>&"]|^[#=+\-@]""")
_BEST_BED_SCORE = 1000
_FILES = ("tracts.bed", "tracts.tsv")


def write_tract_parts(store: FolderStore, first_target: int, tables: Sequence[pa.Table]) -> None:
    """The lines of some consecutive targets. A cohort has millions of tracts, so Arrow puts the text together."""
    (tracts,) = pa.concat_tables(tables).combine_chunks().to_batches()
    headers = b"", "\t".join(tracts.column_names).encode() + b"\n"
    fields = _bed_fields(tracts), [_text(column, text_cell) for column in tracts.columns]
    for name, header, columns in zip(_FILES, headers, fields, strict=True):
        with store.writing(store.folder / f"{name}.{first_target:09}") as path, path.open("wb") as file:
            lines = joined(pc.binary_join_element_wise(*columns, "\t"), "\n")
            file.writelines([header * (first_target == 0), lines, b"\n"])


def join_tract_parts(folder: Path) -> None:
    for name in _FILES:
        with (folder / name).open("wb") as whole:
            for part in sorted(folder.glob(f"{name}.*")):
                whole.write(part.read_bytes())
                part.unlink()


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
