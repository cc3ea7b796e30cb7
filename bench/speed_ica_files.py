"""Read a large expression table in each format, and write and load the result of a fit of that size."""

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
from unbraid import ica
from unbraid.ica.labelling import label_posterior
from unbraid.ica.model.posterior import MODULE, Draws, Posterior
from unbraid.record import RunRecord

CHAINS, SWEEPS, KEPT_DRAWS = 4, 150, 4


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
    for name, (source, units) in sources.items():
        seconds = best_cpu_seconds(lambda s=source, u=units: ica.prepare(s, samples=truth.samples, units=u), 1)
        yield Row(f"Read and prepare {size_of(truth)} from {name}", f"{seconds:.1f} CPU s")
    seconds = best_cpu_seconds(lambda: pd.read_csv(scratch / "x.csv", index_col=0), 1)
    yield Row("The same CSV through `pandas.read_csv` alone", f"{seconds:.1f} CPU s")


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


def planted_result(truth: ica.Simulation) -> ica.Decomposition:
    """The planted modules with noise, shaped like a fit's result: writing it does not need the fit."""
    rng = np.random.default_rng(0)
    members, activities = truth.weights.to_numpy() != 0, truth.activities.to_numpy()
    (genes, modules), samples = members.shape, activities.shape[1]

    def near_one(*shape: int) -> np.ndarray:
        return rng.normal(1, 0.05, shape).astype(np.float32)

    weights = truth.weights.to_numpy() + near_one(genes, modules) - 1
    traces = {name: near_one(CHAINS, SWEEPS, modules) for name in ("strength", "peak_activity")}
    posterior = Posterior(
        kind=np.full(modules, MODULE),
        weights=weights,
        weights_lower=weights - 0.1,
        weights_upper=weights + 0.1,
        probability=members * 1.0,
        members=members,
        activities=activities,
        activities_lower=activities - 0.2,
        activities_upper=activities + 0.2,
        threshold=0.3 * near_one(modules),
        explained_variance=near_one(modules) / modules,
        reproducibility=np.ones(modules),
        rhat=near_one(modules),
        ess=100 * near_one(modules),
        noise_variance=near_one(genes),
        floor=0.0,
        gene_offsets=np.zeros(genes),
        sample_offsets=np.zeros(samples),
        tau=near_one(CHAINS, modules),
        draws=Draws(
            near_one(CHAINS, KEPT_DRAWS, members.sum()),
            near_one(CHAINS, KEPT_DRAWS, modules, samples),
            traces,
            near_one(CHAINS, SWEEPS),
        ),
        warnings=(),
    )
    positions = pd.DataFrame({"start": 1000 * np.arange(genes)}, truth.expression.index)
    data = ica.prepare(truth.expression, samples=truth.samples, genes=positions)
    return label_posterior(data, posterior, RunRecord("decomposition", 0))


def size_of(truth: ica.Simulation) -> str:
    return "{:,} x {:,}".format(*truth.expression.shape)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from writing_rows(ica.simulate(genes=4000, samples=280, modules=200, replicates=2), Path(scratch))
        large = ica.simulate(genes=20_000, samples=2000, modules=300, replicates=2)
        yield from reading_rows(large, Path(scratch))
        yield from writing_rows(large, Path(scratch))


if __name__ == "__main__":
    main(rows())
