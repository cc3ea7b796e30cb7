"""Read a small and a large expression table in each format, and write and load the result of a fit of that size."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import unbraid
from harness import Row, best_cpu_seconds, folder_megabytes, main
from planted_fit import SIZES, planted_result
from unbraid import ica


def reading_rows(truth: ica.Simulation, scratch: Path) -> Iterator[Row]:
    values = truth.expression.astype(np.float32).round(4)
    counts = (2 ** values.clip(-6, 6).add(np.linspace(2, 12, len(values)), axis=0)).round().astype(np.int32)
    for table, name in ((values, "x.csv"), (counts, "counts.csv")):
        pyarrow.csv.write_csv(pa.Table.from_pandas(table.reset_index()), scratch / name)
    text = (scratch / "x.csv").read_bytes()
    (scratch / "commas.csv").write_bytes(text.translate(bytes.maketrans(b",.", b";,")))
    values.to_parquet(scratch / "x.parquet", use_dictionary=False)
    anndata.AnnData(values.T).write_h5ad(scratch / "x.h5ad")
    sources = {
        "CSV": (scratch / "x.csv", None),
        "CSV with semicolons and decimal commas": (scratch / "commas.csv", None),
        "CSV of counts": (scratch / "counts.csv", "counts"),
        "Parquet": (scratch / "x.parquet", None),
        "h5ad": (scratch / "x.h5ad", None),
        "a DataFrame": (values, None),
    }
    if len(values) < 10_000:
        values.to_excel(scratch / "x.xlsx")
        sources["Excel"] = scratch / "x.xlsx", None
    for name, (source, units) in sources.items():
        seconds = best_cpu_seconds(lambda s=source, u=units: ica.prepare(s, samples=truth.samples, units=u), 1)
        yield Row(f"Read and prepare {size_of(truth)} from {name}", f"{seconds:.2f} CPU s")
    seconds = best_cpu_seconds(lambda: pd.read_csv(scratch / "x.csv", index_col=0), 1)
    yield Row("The same CSV through `pandas.read_csv` alone", f"{seconds:.2f} CPU s")


def writing_rows(truth: ica.Simulation, scratch: Path) -> Iterator[Row]:
    result, folder = planted_result(truth), scratch / "fit"
    seconds = best_cpu_seconds(lambda: result.save(folder, force=True), 1)
    page = (folder / "report.html").stat().st_size / 1e6
    yield Row(
        f"Write all outputs and the report of {result.M.shape[1]} modules in {size_of(truth)}",
        f"{seconds:.1f} CPU s; {folder_megabytes(folder):.0f} MB, of which the report is {page:.1f} MB",
        "report under 10 MB",
        page < 10,
    )
    yield Row("Load that result", f"{best_cpu_seconds(lambda: unbraid.load(folder), 1):.1f} CPU s")


def size_of(truth: ica.Simulation) -> str:
    return "{:,} x {:,}".format(*truth.expression.shape)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            truth = ica.simulate(**size, replicates=2)
            yield from reading_rows(truth, Path(scratch))
            yield from writing_rows(truth, Path(scratch))


if __name__ == "__main__":
    main(rows())
