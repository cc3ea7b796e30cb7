"""Numbers as people type them, with a decimal point or a decimal comma."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unbraid.threads import each

_CELLS_AT_ONCE = 2**18
_MISSING = pa.array(["", ".", "-", "NA", "na", "N/A", "n/a", "#N/A", "NULL", "null", "None"])
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_SPACES = r"[ '\x{a0}\x{202f}]"


class NumeralError(ValueError):
    """The cell at `position` is not a number, or could be two different ones."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def parse_numbers(cells: pa.ChunkedArray, semicolons: bool) -> NDArray[np.float64]:
    """Read all cells in one convention. `semicolons` delimited them, which goes with decimal commas."""
    values = np.empty(len(cells))

    def fill(first: int) -> None:
        values[first : first + _CELLS_AT_ONCE] = _quickly(cells.slice(first, _CELLS_AT_ONCE), semicolons)

    try:
        each(fill, range(0, len(cells), _CELLS_AT_ONCE))
        return values
    except pa.ArrowInvalid:
        cells = _with_missing(pc.replace_substring(cells, "−", "-"))
    decimal = _decimal_mark(cells, semicolons)
    cells = pc.replace_substring_regex(cells, f"[{'.' if decimal == ',' else ','}]|{_SPACES}", "")
    return pc.cast(pc.replace_substring(cells, ",", "."), pa.float64()).to_numpy().copy()


def _quickly(cells: pa.ChunkedArray, semicolons: bool) -> NDArray[np.float64]:
    """Cells with the file's own decimal mark and no other need no pattern matching, which is ten times slower."""
    if semicolons:
        cells = pa.chunked_array(map(_marks_swapped, _with_missing(cells).chunks), pa.string())
    try:
        return pc.cast(cells, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return pc.cast(_with_missing(cells), pa.float64()).to_numpy()


def _marks_swapped(cells: pa.StringArray) -> pa.StringArray:
    valid, offsets, text = cells.buffers()
    swapped = pa.py_buffer(text.to_pybytes().translate(_SWAP_MARKS))
    return pa.Array.from_buffers(pa.string(), len(cells), [valid, offsets, swapped], offset=cells.offset)


def _with_missing(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)


def _first_misfit(cells: pa.ChunkedArray, decimal: str, thousands: str) -> int:
    """The first cell that is no number in this convention, or -1."""
    whole = rf"\d+|[1-9]\d{{0,2}}(([{thousands}]|{_SPACES})\d{{3}})+"
    number = rf"(?i)^[+-]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|nan|inf|infinity)$"
    return pc.index(pc.match_substring_regex(cells, number), False).as_py()


def _decimal_mark(cells: pa.ChunkedArray, semicolons: bool) -> str:
    misfits = _first_misfit(cells, ".", ","), _first_misfit(cells, ",", ".")
    if min(misfits) >= 0:
        position = max(misfits)
        text = cells[position].as_py()
        alone = cells.slice(position, 1)
        if min(_first_misfit(alone, ".", ","), _first_misfit(alone, ",", ".")) < 0:
            raise NumeralError(position, f"{text!r} has another decimal mark than the cells before it. Use one mark.")
        raise NumeralError(position, f"expected a number but found {text[:40]!r}. Correct the cell, or empty it.")
    if max(misfits) >= 0:
        return "." if misfits[0] < 0 else ","
    # Every mark stands before exactly three digits, so only the file's own convention can be trusted.
    decimal, foreign = (",", ".") if semicolons else (".", ",")
    if (position := pc.index(pc.match_substring(cells, foreign), True).as_py()) >= 0:
        raise NumeralError(
            position,
            f"in {cells[position].as_py()!r}, the mark may be for decimals or for thousands. "
            "Save the table with commas or tabs between cells, decimal points and no thousands separators.",
        )
    return decimal
