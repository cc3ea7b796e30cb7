"""Split the text of a table into cells: find its delimiter and header, and pass over titles and empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from unbraid.errors import InputError
from unbraid.threads import each

# The layout is judged from the first lines: many short ones, or fewer long ones.
_LAYOUT_LINES, _FEWEST_LAYOUT_LINES, _LAYOUT_BYTES = 200, 40, 2**18
# Threads parse a block each. Small ones stay in cache, but each must hold many rows, however wide.
_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN = 2**21, 2**13


def folded(name: object) -> str:
    """A column name without case, spaces or punctuation: 'Gene ID', 'gene_id' and '#GeneID' are one name."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def split_cells(
    data: bytes, name: str, known: Collection[str], header: bool | None, ragged: bool, delimiter: str | None
) -> tuple[pd.DataFrame, str, bool]:
    """The cells as text, indexed by line number; the delimiter; and whether there was a header."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    opening = _opening_lines(data)
    delimiter = delimiter or _choose_delimiter([line.decode() for line in opening.values()])
    rows = {number: _cells(_tidied(line, delimiter).decode(), delimiter) for number, line in opening.items()}
    rows = {number: cells for number, cells in rows.items() if any(cells)}
    if not rows:
        raise InputError(f"{name}: the file is empty. Give a table with at least one row.")
    named = _named_row(rows, known) if header is not False else None
    first = named or _first_full_row(rows, delimiter, ragged)
    has_header = bool(header or named)
    width = _commonest_width([cells for number, cells in rows.items() if number > first] or [rows[first]])
    names = rows[first] if has_header else []
    if has_header and width == len(names) + 1 and _lacks_corner(rows, first):
        names = ["", *names]
    width = len(names) or width
    frame = _parse_body(data, name, delimiter, first + has_header, width, ragged)
    frame.columns = names or range(width)
    return frame, delimiter, has_header


def _opening_lines(data: bytes) -> dict[int, bytes]:
    stream, lines = io.BytesIO(data), dict[int, bytes]()
    for number, line in enumerate(stream, 1):
        if line.strip():
            lines[number] = line.rstrip(b"\n")
        if len(lines) >= (_LAYOUT_LINES if stream.tell() < _LAYOUT_BYTES else _FEWEST_LAYOUT_LINES):
            break
    return lines


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if '"' in line else None
    return [cell.strip() for cell in cells or line.split(delimiter)]


def _commonest_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _choose_delimiter(lines: list[str]) -> str:
    """The delimiter that gives the most lines one width. Spaces count only when no other does better."""
    lines = [line for line in lines if not line.startswith("#")] or lines or [""]

    def regularity(delimiter: str) -> tuple[int, int]:
        rows = [_cells(" ".join(line.split()) if delimiter == " " else line, delimiter) for line in lines]
        width = _commonest_width(rows)
        return (sum(len(row) == width for row in rows) if width > 1 else 0), width

    scores = {delimiter: regularity(delimiter) for delimiter in "\t;,|"}
    best = max(scores, key=lambda delimiter: scores[delimiter][0])
    agreeing, width = scores[best]
    if agreeing == len(lines) or (agreeing and best != "\t"):
        return best
    spaced, spaced_width = regularity(" ")
    tabs_mixed_with_spaces = spaced > agreeing and spaced_width == width
    return " " if tabs_mixed_with_spaces or (spaced and not agreeing) else best


def _tidied(lines: bytes, delimiter: str) -> bytes:
    """Where white space delimits, make each run of it one space."""
    if delimiter != " ":
        return lines
    text = np.frombuffer(lines.replace(b"\t", b" "), np.uint8)
    keep = text != ord(" ")
    keep[1:] |= text[:-1] > ord(" ")
    text = pc.filter(text, keep).to_numpy()
    trailing = (text == ord(" ")) & np.append(text[1:] == ord("\n"), True)
    return (text[~trailing] if trailing.any() else text).tobytes()


def _named_row(rows: dict[int, list[str]], known: Collection[str]) -> int | None:
    """The line that holds the most known column names, if it is wide enough to be a header and not a title."""
    wanted = set(map(folded, known))
    if not wanted:
        return None
    least = min(2, max(map(_filled, rows.values())))
    widest = _commonest_width(list(rows.values()))
    hits = {
        number: len(wanted.intersection(map(folded, cells)))
        for number, cells in rows.items()
        if _filled(cells) >= least and (len(cells) == widest or not cells[0].startswith("#"))
    }
    best = max(hits, key=hits.__getitem__, default=None)
    if best is None or not hits[best]:
        return None
    # One known name below several full rows is a value, such as a sample called 'ID'.
    above = sum(_filled(cells) >= _filled(rows[best]) for number, cells in rows.items() if number < best)
    return best if hits[best] > 1 or not above else None


def _filled(cells: list[str]) -> int:
    """Cells with text. The corner above the row names counts, since it is often left empty."""
    return 1 + sum(map(bool, cells[1:]))


def _first_full_row(rows: dict[int, list[str]], delimiter: str, ragged: bool) -> int:
    """The first line that is no title or comment."""
    width = _commonest_width(list(rows.values()))
    counts = sorted(_filled(cells) for cells in rows.values())
    usual = counts[len(counts) // 2]
    for number, cells in rows.items():
        is_comment = cells[0].startswith("#") and (delimiter == " " or _filled(cells) < usual)
        fits = ragged or width - 1 <= len(cells) <= width or delimiter != " "
        if _filled(cells) > usual / 2 and fits and not is_comment:
            return number
    return next(iter(rows))


def _lacks_corner(rows: dict[int, list[str]], header_line: int) -> bool:
    """R writes no header cell above the row names. A delimiter that ends every row looks alike, but adds no text."""
    width = len(rows[header_line])
    return any(any(cells[width:]) for number, cells in rows.items() if number > header_line)


def _parse_body(data: bytes, name: str, delimiter: str, first_line: int, width: int, ragged: bool) -> pd.DataFrame:
    start = sum(map(len, islice(io.BytesIO(data), first_line - 1)))
    columns = [str(position) for position in range(width)]
    blocks = _blocks(data, start, _BLOCK_BYTES + width * _BLOCK_BYTES_PER_COLUMN)
    parsed = each(lambda block: _parse_block(data[block], delimiter, columns), blocks)
    uneven, count = dict[int, str](), 0
    for part, set_aside in parsed:
        uneven |= {count + row: text for row, text in set_aside.items()}
        count += len(part) + len(set_aside)
    cells = pa.concat_tables(part for part, _ in parsed)
    lines = first_line + np.delete(np.arange(count), list(uneven))
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(lines)
    evened = {
        first_line + row: _evened(_cells(text, delimiter), width, ragged, f"{name}, line {first_line + row}")
        for row, text in uneven.items()
    }
    if evened:
        extra = pd.DataFrame(list(evened.values()), list(evened), columns, dtype=pd.ArrowDtype(pa.string()))
        frame = pd.concat([frame, extra]).sort_index()
    return _without_empty_rows(frame)


def _blocks(data: bytes, start: int, size: int) -> Iterator[slice]:
    """Runs of whole lines, at least one. A quoted cell may hold line breaks, so none ends inside quotes."""
    while end := data.find(b"\n", start + size, -1) + 1:
        if data.find(b'"', start, end) >= 0 and data.count(b'"', start, end) % 2:
            break
        yield slice(start, end)
        start = end
    yield slice(start, None)


def _parse_block(block: bytes, delimiter: str, columns: list[str]) -> tuple[pa.Table, dict[int, str]]:
    """The rows that have a cell for each column, and the text of the others by their place in the block."""
    block = _tidied(block, delimiter) or b"\n"
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    cells = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        # Arrow numbers the rows only when one thread reads them.
        pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=min(len(block) + 1, 2**30)),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string()), check_utf8=False),
    )
    may_pad = {b" ", b"\t", b"\xa0"} - {delimiter.encode()} | ({b'"'} if delimiter == " " else set())
    if any(mark in block for mark in may_pad):
        cells = pa.table([pc.utf8_trim_whitespace(column) for column in cells.columns], columns)
    return cells, uneven


def _evened(cells: list[str], width: int, ragged: bool, place: str) -> list[str]:
    if not any(cells) or cells[0].startswith("#"):
        return [""] * width
    if any(cells[width:]) or (len(cells) < width and not ragged):
        raise InputError(
            f"{place}: expected {width:,} columns but found {len(cells):,}, starting with {cells[0][:40]!r}. "
            "Complete or delete this line; if it is the last, the file may be cut short."
        )
    return (cells + [""] * width)[:width]


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    leading = frame.iloc[:, 0]
    if not (doubtful := (leading == "") | leading.str.startswith("#")).any():
        return frame
    # A comment that a spreadsheet padded with delimiters has nothing after its first cell.
    suspects = frame[doubtful]
    empty = suspects.index[(suspects.iloc[:, 1:] == "").all(axis=1)]
    return frame.drop(empty) if len(empty) else frame
