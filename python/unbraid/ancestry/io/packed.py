"""Genotype matrices on disk, from which only the samples asked for are read."""

import mmap
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unbraid._core import genotypes
from unbraid.ancestry.cohort import MISSING
from unbraid.ancestry.io.dataset import ABSENT
from unbraid.errors import InputError, reading
from unbraid.threads import each

_RESIDENT_BYTES = 1 << 25
_READ_BYTES, _READS_IN_STRETCH = 1 << 21, 128
_BAND_BYTES = 1 << 27


@dataclass(frozen=True)
class RecordFile:
    """A file of equally long records after a header."""

    path: Path
    size: int
    offset: int
    record_count: int
    record_size: int

    def windows(self, wanted: int, cost: int = 1) -> Iterator[tuple[NDArray[np.uint8], slice]]:
        """Yield the bytes after the header with successive slices of the `wanted` records.

        The pages of one slice are given back before the next, so memory does not follow the size of the file.
        `cost` is the caller's own memory for each byte of a record.
        """
        with reading(self.path, "genotypes"), self.path.open("rb") as file:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._require_unchanged(len(mapping))
        content = np.frombuffer(mapping, dtype=np.uint8, offset=self.offset)
        step = max(1, _RESIDENT_BYTES // (cost * self.record_size))
        for start in range(0, wanted, step):
            yield content, slice(start, start + step)
            mapping.madvise(mmap.MADV_DONTNEED)

    def columns(self, wanted: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Some bytes of every record. For a whole pass, plain reads are quicker than mapping each page."""
        picked = np.empty((self.record_count, len(wanted)), dtype=np.uint8)
        step = max(1, _READ_BYTES // self.record_size)

        def read_stretch(start: int) -> None:
            records = np.empty((step, self.record_size), dtype=np.uint8)
            with reading(self.path, "genotypes"), self.path.open("rb") as file:
                self._require_unchanged(file.seek(0, os.SEEK_END))
                file.seek(self.offset + start * self.record_size)
                for first in range(start, min(start + _READS_IN_STRETCH * step, self.record_count), step):
                    count = file.readinto(records.data) // self.record_size
                    picked[first : first + step] = records[:count].take(wanted, axis=1)

        each(read_stretch, range(0, self.record_count, _READS_IN_STRETCH * step))
        return picked

    def _require_unchanged(self, size: int) -> None:
        if size != self.size:
            raise InputError(f"{self.path}: the file has changed since it was opened. Run the painting again.")


@dataclass(frozen=True)
class PackedMatrix:
    """Two bits for each genotype."""

    file: RecordFile
    record_per_site: bool
    high_bits_first: bool
    call_of_code: tuple[int, int, int, int]

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        slots = np.asarray(samples, dtype=np.int64)
        calls = np.empty((len(slots), len(rows)), dtype=np.int8)
        for content, window in self.file.windows(len(rows if self.record_per_site else slots)):
            records = content.reshape(self.file.record_count, self.file.record_size)
            if self.record_per_site:
                self.unpack(records, slots, rows[window], calls, window.start)
            else:
                self.unpack(records, slots[window], rows, calls[window])
        return calls

    def unpack(
        self,
        records: NDArray[np.uint8],
        slots: NDArray[np.int64],
        rows: NDArray[np.int64],
        out: NDArray[np.int8],
        first_column: int = 0,
    ) -> None:
        genotypes.unpack_calls(
            records,
            slots,
            rows,
            out,
            first_column=first_column,
            record_per_site=self.record_per_site,
            high_bits_first=self.high_bits_first,
            call_of_code=self.call_of_code,
        )


class ReadAhead:
    """For a matrix with a long record for each site, where fetching even one sample touches the whole file.

    Each pass keeps a band of bytes in memory: those of the samples asked for, and of the next ones in use.
    """

    def __init__(self, matrix: PackedMatrix, in_use: Sequence[int]) -> None:
        self._matrix, self._in_use = matrix, in_use
        self._lock = threading.Lock()
        self._columns = np.empty(0, dtype=np.int64)
        self._band = np.empty((0, 0), dtype=np.uint8)

    def __reduce__(self) -> tuple[type, tuple[PackedMatrix, Sequence[int]]]:
        return ReadAhead, (self._matrix, self._in_use)

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        columns, slots = np.divmod(np.asarray(samples, dtype=np.int64), 4)
        file = self._matrix.file
        width = _BAND_BYTES // file.record_count
        if not 0 < len(set(columns)) <= width or len(rows) < file.record_count // 4:
            return self._matrix.calls(samples, rows)
        with self._lock:
            if not np.isin(columns, self._columns).all():
                self._read_band(np.unique(columns), width)
            band, places = self._band, np.searchsorted(self._columns, columns)
        calls = np.empty((len(samples), len(rows)), dtype=np.int8)
        self._matrix.unpack(band, 4 * places + slots, rows, calls)
        return calls

    def _read_band(self, needed: NDArray[np.int64], width: int) -> None:
        others = np.setdiff1d(np.asarray(self._in_use, dtype=np.int64) // 4, needed)
        upcoming = np.roll(others, -np.searchsorted(others, needed[0]))[: width - len(needed)]
        columns, file = np.union1d(needed, upcoming), self._matrix.file
        self._columns, self._band = columns, file.columns(columns)


_NOT_A_DIGIT = -2
_CALL_OF_DIGIT = np.full(256, _NOT_A_DIGIT, dtype=np.int8)
_CALL_OF_DIGIT[list(b"2109")] = 0, 1, 2, MISSING


@dataclass(frozen=True)
class DigitMatrix:
    """EIGENSTRAT's text layout: a line for each site, and a digit for each sample that counts the first allele."""

    file: RecordFile

    def calls(self, samples: Sequence[int], rows: NDArray[np.int64]) -> NDArray[np.int8]:
        columns = np.asarray(samples, dtype=np.int64)[:, None]
        calls = np.empty((len(columns), len(rows)), dtype=np.int8)
        for content, window in self.file.windows(len(rows), cost=columns.itemsize):
            starts = np.maximum(rows[window], 0) * self.file.record_size
            calls[:, window] = _CALL_OF_DIGIT[content[starts + columns]]
            wrong = (calls[:, window] == _NOT_A_DIGIT).any(axis=0)
            wrong |= (starts > 0) & (content[starts - 1] != ord("\n"))
            if wrong.any():
                raise InputError(
                    f"{self.file.path}, line {starts[wrong][0] // self.file.record_size + 1}: expected one of the "
                    "digits 0, 1, 2 and 9 for each sample, and nothing else. Write the file again with convertf."
                )
        calls[:, rows == ABSENT] = MISSING
        return calls
