"""The files of a painting's folder, apart from the large tables, which `store` writes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import pyarrow as pa

from unbraid.ancestry.store import DataSet, FolderStore, read_parquet, write_parquet
from unbraid.ancestry.tract_files import join_tract_parts
from unbraid.errors import InputError, reading
from unbraid.record import RECORD_NAME, RunRecord
from unbraid.result_tables import read_result_table, write_table
from unbraid.threads import together
from unbraid.wording import listing

if TYPE_CHECKING:
    from unbraid.ancestry.painting import Painting

_SMALL_TABLES = ("summary", "populations", "read_classes", "emissions")
_NAME_COLUMNS = ("target", "source", "population", "read_class")
_SITES = "sites.parquet"


def complete(painting: Painting, folder: Path, report: bool) -> None:
    """Write everything else into a folder that has the large tables and the parts of the tract files."""
    for name in _SMALL_TABLES:
        write_table(getattr(painting, name), folder / f"{name}.tsv")
    painting.record.write(folder)
    together(
        lambda: _write_report(painting, folder) if report else None,
        lambda: write_parquet(pa.Table.from_pandas(painting.sites, preserve_index=False), folder / _SITES),
        lambda: join_tract_parts(folder),
    )


def _write_report(painting: Painting, folder: Path) -> None:
    from unbraid.ancestry.report import write_painting_report

    write_painting_report(painting, folder / "report.html")


def read(folder: Path) -> dict[str, Any]:
    """The fields of a `Painting`."""
    record, store = RunRecord.read(folder, "painting"), FolderStore.open(folder)
    with reading(folder / RECORD_NAME, "the record of a painting"):
        if unknown := set(record.details["data_sets"]).difference(get_args(DataSet)):
            raise ValueError(f"it lists the unknown tables {listing(unknown)}")
        numbers = range(len(record.details["targets"]))
        parts = [store.path(data_set, number) for data_set in record.details["data_sets"] for number in numbers]
    if absent := next((part for part in parts if not part.is_file()), None):
        raise InputError(f"{absent}: this part of the result is missing. Copy the whole folder, or paint again.")
    tables = {name: read_result_table(folder / f"{name}.tsv", text=_NAME_COLUMNS) for name in _SMALL_TABLES}
    return tables | {"sites": read_parquet(folder / _SITES).to_pandas(), "record": record, "store": store}
