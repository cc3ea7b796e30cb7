"""Tables as people save them: delimited text (compressed or not), Excel, Parquet and DataFrames."""

import codecs
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from xopen import xopen

from unbraid.delimited import folded, split_cells
from unbraid.errors import InputError, existing_file, reading
from unbraid.numerals import NumeralError, parse_numbers
from unbraid.resources import memory_limit
from unbraid.wording import listing

type TableSource = str | Path | pd.DataFrame

# Text, cells and numbers are in memory together.
_MEMORY_PER_BYTE = 4
_CHUNK_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Table:
    """Cells that know where they came from, so that an error can name the place.

    `frame` is indexed by line number (by row number for Parquet and DataFrames, whose cells keep their types).
    Without a header its columns are numbered from 0. Names may repeat.
    """

    name: str
    frame: pd.DataFrame
    has_header: bool = True
    delimiter: str | None = None

    def find(self, *aliases: str) -> str | None:
        """The column that goes by the first of these names present, whatever its case and punctuation."""
        columns = {folded(column): column for column in reversed(self.frame.columns)} if self.has_header else {}
        return next((columns[folded(alias)] for alias in aliases if folded(alias) in columns), None)

    def column(self, *aliases: str) -> str:
        """Like `find`, for a column that must be there."""
        if (found := self.find(*aliases)) is None:
            raise InputError(
                f"{self.name}: expected a column named {' or '.join(map(repr, aliases[:3]))}, but the columns are "
                f"{listing(self.frame.columns)}. Add or rename one."
            )
        return found

    def text(self, column: Hashable) -> pd.Series:
        """A column as Python strings, with '' for an empty cell."""
        cells = self._select([column]).iloc[:, 0]
        return cells.astype(object).where(cells.notna(), "").map(str).astype(object)

    def numbers(self, columns: Hashable | Sequence[Hashable]) -> NDArray[np.float64]:
        """One column as a vector, or a list of them as a matrix. Empty cells and 'NA' are NaN.

        Columns that are read together share one decimal mark, so they settle each other's ambiguities.
        """
        if not isinstance(columns, list | pd.Index):
            return self.numbers([columns])[:, 0]
        cells = self._select(list(columns))
        if all(map(pd.api.types.is_numeric_dtype, cells.dtypes)):
            return cells.to_numpy(np.float64, na_value=np.nan)
        if self.delimiter is None:
            cells = cells.astype("string")
        arrays = [pa.chunked_array(pa.array(column)).cast(pa.string()) for _, column in cells.items()]
        stacked = pa.chunked_array([chunk for array in arrays for chunk in array.chunks], pa.string())
        try:
            values = parse_numbers(stacked, self.delimiter == ";")
        except NumeralError as error:
            column, row = divmod(error.position, len(cells))
            raise self.error(cells.index[row], str(error), cells.columns[column]) from None
        return values.reshape(cells.shape[::-1]).T

    def error(self, line: int, problem: str, column: Hashable | None = None) -> InputError:
        """An error that starts with the file and the place."""
        place = f"{self.name}, {'row' if self.delimiter is None else 'line'} {line}"
        if column is not None:
            place += f", column {repr(column) if isinstance(column, str) else self.frame.columns.get_loc(column) + 1}"
        return InputError(f"{place}: {problem}")

    def _select(self, columns: list[Hashable]) -> pd.DataFrame:
        cells = self.frame[columns]
        if cells.shape[1] > len(columns):
            repeated = cells.columns[cells.columns.duplicated()].unique()
            raise InputError(f"{self.name}: more than one column is named {listing(repeated)}. Rename or delete one.")
        return cells


def read_table(
    source: TableSource,
    *,
    known: Collection[str] = (),
    header: bool | None = True,
    ragged: bool = False,
    delimiter: str | None = None,
    row_labels: bool = False,
) -> Table:
    """Read a table, passing over titles, comments and empty rows.

    Parameters
    ----------
    known
        Column names that mark the header line.
    header
        Whether there is a header. With None there is one only if a known name is found.
    ragged
        Let a row leave out its last cells. Otherwise a short row is refused, as the sign of a truncated file.
    delimiter
        For formats that fix it. A space stands for any white space.
    row_labels
        The rows are known to have labels, so an unnamed index of integers is a column too.
    """
    if isinstance(source, pd.DataFrame):
        return _typed_table("the DataFrame", source, row_labels)
    if not isinstance(source, str | Path):
        raise InputError(f"Expected the path of a table, or a DataFrame, but got a {type(source).__name__}.")
    path, name = existing_file(source), str(source)
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        with reading(name, "Parquet"):
            return _typed_table(name, pd.read_parquet(path), row_labels)
    data = _sheet_as_text(path) if suffix in (".xlsx", ".xlsm") else read_text_bytes(path)
    with reading(name, "a table"):
        frame, delimiter, has_header = split_cells(data, name, known, header, ragged, delimiter)
    unnamed = np.flatnonzero(frame.columns == "") if has_header else np.arange(frame.shape[1])
    if padding := [position for position in unnamed if len(frame) and (frame.iloc[:, position] == "").all()]:
        frame = frame.iloc[:, np.delete(np.arange(frame.shape[1]), padding)]
    if not has_header:
        frame.columns = range(frame.shape[1])
    return Table(name, frame, has_header, delimiter)


def read_text_bytes(path: Path) -> bytes:
    """The content of a UTF-8 text file, decompressed and without a byte-order mark."""
    chunks, limit = [], memory_limit() // _MEMORY_PER_BYTE
    with reading(path, "text"), xopen(path, "rb", threads=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            chunks.append(chunk)
            if max(len(chunks) * _CHUNK_BYTES, path.stat().st_size) > limit:
                raise InputError(
                    f"{path}: over {limit / 1e9:,.1f} GB of text does not fit in this machine's memory. "
                    "Split the file, or use a larger machine."
                )
    data = b"".join(chunks).removeprefix(codecs.BOM_UTF8)
    try:
        readable = b"\0" not in data and (data.isascii() or bool(data.decode()))
    except UnicodeDecodeError:
        readable = False
    if not readable:
        raise InputError(
            f"{path}: this is not UTF-8 text, or it holds NUL bytes. Save it as 'CSV UTF-8', or as an .xlsx workbook."
        )
    return data


def _typed_table(name: str, frame: pd.DataFrame, row_labels: bool) -> Table:
    """Row labels become the first column, as they would in a saved file."""
    numbered = isinstance(frame.index, pd.RangeIndex) if row_labels else pd.api.types.is_integer_dtype(frame.index)
    if frame.index.name is not None or not numbered:
        frame = frame.rename_axis([level or "" for level in frame.index.names]).reset_index(allow_duplicates=True)
    return Table(name, frame.set_axis(range(1, len(frame) + 1)).set_axis(list(map(str, frame.columns)), axis=1))


def _sheet_as_text(path: Path) -> bytes:
    with reading(path, "an Excel workbook"):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine")
    filled = {title: sheet for title, sheet in sheets.items() if sheet.size}
    if len(filled) > 1:
        raise InputError(
            f"{path}: expected one sheet but found {listing(filled)}. Save the table in a file of its own."
        )
    return "".join(sheet.to_csv(sep="\t", header=False, index=False) for sheet in filled.values()).encode()
