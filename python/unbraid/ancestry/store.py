"""Where the large tables of a painting are kept: one table for each data set and target, in memory or as Parquet.

A part is named by its target's number, so names from the input never become paths, and the files do not depend on
how targets were batched.
"""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from unbraid.errors import InputError, reading
from unbraid.record import RECORD_NAME

DataSet = Literal["posterior", "tracts", "viterbi", "sampled_paths"]

_UNFINISHED = ".unfinished"
# Reading a region skips the row groups outside it.
_ROWS_PER_GROUP = 2**17


@dataclass
class MemoryStore:
    tables: dict[tuple[DataSet, int], pa.Table] = field(default_factory=dict)

    def write(self, data_set: DataSet, target: int, table: pa.Table) -> None:
        self.tables[data_set, target] = table

    def read(self, data_set: DataSet, target: int, rows: range | None = None) -> pa.Table:
        table = self.tables[data_set, target]
        return table if rows is None else table.slice(rows.start, len(rows))


@dataclass(frozen=True)
class FolderStore:
    folder: Path
    stamp: tuple[int, int] | None = None  # identifies a finished result, which a later run may replace

    @classmethod
    def create(cls, folder: Path, data_sets: Iterable[DataSet]) -> FolderStore:
        for data_set in data_sets:
            (folder / data_set).mkdir()
        return cls(folder)

    @classmethod
    def open(cls, folder: Path) -> FolderStore:
        return cls(folder.resolve(), _stamp(folder))

    def path(self, data_set: DataSet, target: int) -> Path:
        return self.folder / data_set / f"part-{target:06}.parquet"

    def write(self, data_set: DataSet, target: int, table: pa.Table) -> None:
        with self.writing(self.path(data_set, target)) as path:
            write_parquet(table, path)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Make a file appear in one step, since a cluster may lose a worker midway or run a task twice."""
        if not self.folder.is_dir():
            raise InputError(
                f"A worker cannot see {self.folder.parents[1]}. Put --out on a file system that all workers share."
            )
        unfinished = self.folder / f"{uuid.uuid4().hex}{_UNFINISHED}"
        yield unfinished
        unfinished.replace(path)

    def discard_unfinished(self) -> None:
        """Remove what lost workers left behind."""
        for path in self.folder.glob(f"*{_UNFINISHED}"):
            path.unlink()

    def read(self, data_set: DataSet, target: int, rows: range | None = None) -> pa.Table:
        if self.stamp not in (None, _stamp(self.folder)):
            raise InputError(f"{self.folder}: this result was moved or replaced after it was opened. Load it again.")
        return read_parquet(self.path(data_set, target), rows)


type Store = MemoryStore | FolderStore


def _stamp(folder: Path) -> tuple[int, int]:
    record = folder / RECORD_NAME
    return (record.stat().st_ino, record.stat().st_mtime_ns) if record.exists() else (0, 0)


def write_parquet(table: pa.Table, path: Path) -> None:
    """Parquet's default, a dictionary for every column, takes three times as long and twice the space."""
    names = [column.name for column in table.schema if pa.types.is_dictionary(column.type)]
    numbers = {
        column.name: "BYTE_STREAM_SPLIT" if pa.types.is_floating(column.type) else "DELTA_BINARY_PACKED"
        for column in table.schema
        if column.name not in names
    }
    pq.write_table(
        table,
        path,
        use_dictionary=names,
        column_encoding=numbers,
        write_statistics=[name for name in ("target", "chrom", "pos") if name in table.schema.names],
        compression="zstd",
        row_group_size=_ROWS_PER_GROUP,
        write_page_checksum=True,
    )


def read_parquet(path: Path, rows: range | None = None) -> pa.Table:
    with reading(path, "Parquet"), pq.ParquetFile(path, page_checksum_verification=True) as file:
        if rows is None:
            return file.read(use_threads=False)
        group_size = file.metadata.row_group(0).num_rows
        first, skipped = divmod(rows.start, group_size)
        groups = range(first, (rows.stop - 1) // group_size + 1)
        return file.read_row_groups(groups, use_threads=False).slice(skipped, len(rows))
