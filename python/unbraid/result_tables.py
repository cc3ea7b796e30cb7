"""CSV and TSV output in which a name stays text in a spreadsheet, and comes back unchanged."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unbraid.errors import reading

# A spreadsheet runs a cell that starts with one of these. The guard is among them, so that guarding can be undone.
_GUARD = "'"
_UNSAFE_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", _GUARD)
# Any of these may split a cell, whichever delimiter the spreadsheet assumes.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def spreadsheet_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return _GUARD + cell if isinstance(cell, str) and cell.lstrip(" ").startswith(_UNSAFE_STARTS) else cell


def original_text(cell: Any) -> Any:
    return cell.removeprefix(_GUARD) if isinstance(cell, str) else cell


def table_text(frame: pd.DataFrame, *, sep: str = ",", index: bool = False, digits: int | None = None) -> str:
    """The table as delimited text, with `digits` significant digits. With `index`, row labels are the first column."""
    columns = [(frame.index.name or "", frame.index.to_series())] if index else []
    columns += frame.items()
    # Arrow formats numbers ten times as fast as pandas does.
    cells = [pc.fill_null(_cells(column, digits), "") for _, column in columns]
    rows = pc.binary_join_element_wise(*cells, sep).to_pylist() if cells else []
    return "\n".join([sep.join(text_cell(name) for name, _ in columns), *rows, ""])


def write_table(frame: pd.DataFrame, path: Path, *, index: bool = False, digits: int | None = None) -> None:
    """Write CSV, or TSV if the path says so."""
    path.write_text(table_text(frame, sep=_separator(path), index=index, digits=digits), encoding="utf-8", newline="")


def read_result_table(path: Path, *, text: Iterable[str] = (), index: bool = False) -> pd.DataFrame:
    """Read what `write_table` wrote. The row labels and the columns named in `text` stay text, like '007' or 'NA'."""
    with reading(path, "a result table"):
        frame = pd.read_csv(
            path,
            sep=_separator(path),
            dtype=dict.fromkeys([*map(spreadsheet_text, text), *([0] if index else [])], str),
            index_col=0 if index else None,
            keep_default_na=False,
            na_values=[""],
        )
    if not len(frame):
        frame = frame.astype(object)  # there is no cell to tell the types by
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(original_text).astype(frame[name].dtype)
    return frame.rename(index=original_text if index else None, columns=original_text).rename_axis(
        original_text(frame.index.name)
    )


def joined(texts: pa.Array, separator: str) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)[0].as_buffer().to_pybytes()


def _separator(path: Path) -> str:
    return "\t" if ".tsv" in path.suffixes else ","


def text_cell(cell: Any) -> str:
    text = str(spreadsheet_text(cell))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cells(column: pd.Series, digits: int | None) -> pa.Array:
    if pd.api.types.is_integer_dtype(column):
        return pa.array(column).cast(pa.string())
    if not pd.api.types.is_float_dtype(column):
        codes, distinct = pd.factorize(column)
        return pa.array(map(text_cell, distinct), pa.string()).take(pa.array(codes, mask=codes < 0))
    values = column.to_numpy(na_value=np.nan)
    values = values if digits is None else _rounded(values.astype(np.float64), digits)
    cells = pa.array(values, from_pandas=True).cast(pa.string())
    # A column of whole numbers would be read back as integers.
    return pc.replace_substring_regex(cells, r"^-?\d+$", r"\0.0") if (values == np.floor(values)).all() else cells


def _rounded(values: NDArray[np.float64], digits: int) -> NDArray[np.float64]:
    with np.errstate(all="ignore"):
        scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(values))))
        rounded = np.where(scale >= 1, np.round(values * scale) / scale, np.round(values * scale) * np.round(1 / scale))
    return np.where(np.isfinite(rounded), rounded, values)
