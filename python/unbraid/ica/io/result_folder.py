"""The folder of a fit. Its CSV files are for people and other programs; `load` reads the exact copies in store/."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from unbraid.errors import reading
from unbraid.folder import staged_folder
from unbraid.ica.compendium import Compendium, Preparation
from unbraid.ica.components import Components, Estimate
from unbraid.ica.decomposition import Decomposition
from unbraid.ica.io.netcdf import read_draws, write_draws
from unbraid.ica.options import Units
from unbraid.record import RunRecord
from unbraid.result_tables import write_table
from unbraid.threads import together

_DIGITS = 6
_ESTIMATE_PARTS = ("mean", "lower", "upper")


def save(result: Decomposition, out: str | Path, force: bool, report: bool) -> Path:
    with staged_folder(out, force) as folder:
        _full_record(result).write(folder)
        together(
            lambda: _write_report(result, folder) if report else None,
            lambda: _write_readable(result, folder),
            lambda: _write_store(result, folder / "store"),
            lambda: write_draws(result, folder / "posterior.nc"),
        )
    return Path(out)


def _write_report(result: Decomposition, folder: Path) -> None:
    from unbraid.ica.report import write_fit_report

    write_fit_report(result, folder / "report.html")


def _write_readable(result: Decomposition, folder: Path) -> None:
    for name, table in _readable_tables(result).items():
        write_table(table, folder / f"{name}.csv", index=table.index.name is not None, digits=_DIGITS)


def _write_store(result: Decomposition, store: Path) -> None:
    store.mkdir()
    for name, table in _stored_tables(result).items():
        table.to_parquet(store / f"{name}.parquet", use_dictionary=False, write_statistics=False)


def _readable_tables(result: Decomposition) -> dict[str, pd.DataFrame]:
    tables = {
        "M": result.M,
        "A": result.A,
        "members": result.members,
        "modules": result.modules,
        "activities": _long_activities(result),
        "genes": result.gene_fit.assign(gene_name=result.data.gene_names),
        "samples": result.sample_fit.assign(condition=result.data.conditions),
    }
    for name, components in (("background", result.background), ("single_gene", result.single_gene)):
        if len(components.names):
            tables |= {f"{name}_M": components.weights.mean, f"{name}_A": components.activities.mean}
    if len(result.single_gene.names):
        tables["single_gene_members"] = result.data.with_gene_names(result.single_gene.list_members())
    return tables


def _long_activities(result: Decomposition) -> pd.DataFrame:
    modules, samples = result.A.axes
    return pd.DataFrame(
        {
            "module": modules.repeat(len(samples)),
            "sample": np.tile(samples, len(modules)),
            "activity": result.A.to_numpy().ravel(),
            "lower": result.activities.lower.to_numpy().ravel(),
            "upper": result.activities.upper.to_numpy().ravel(),
        }
    )


def _stored_tables(result: Decomposition) -> dict[str, pd.DataFrame]:
    data, components = result.data, result.components
    tables = {
        "values": data.values,
        "genes": data.genes,
        "samples": data.samples,
        "baselines": data.preparation.baselines,
        "components": components.table,
        "probability": components.probability,
        "membership": components.membership,
        "gene_fit": result.gene_fit,
        "sample_fit": result.sample_fit,
        "tau": pd.DataFrame(result.tau.T).add_prefix("chain"),
    }
    for part in _ESTIMATE_PARTS:
        tables[f"weights_{part}"] = getattr(components.weights, part)
        tables[f"activities_{part}"] = getattr(components.activities, part).T
    if data.preparation.lengths is not None:
        tables["lengths"] = data.preparation.lengths.to_frame("length")
    if result.network is not None:
        tables["network"] = result.network
    return tables


def _full_record(result: Decomposition) -> RunRecord:
    preparation = result.data.preparation
    described = {
        "units": preparation.units,
        "centring": preparation.centring,
        "baseline_of_project": dict(preparation.baseline_of_project),
        "used_lengths": preparation.lengths is not None,
        "warnings": result.data.warnings,
    }
    details = result.record.details | {"preparation": described, "has_network": result.network is not None}
    return replace(result.record, details=details)


def load(folder: Path) -> Decomposition:
    record = RunRecord.read(folder, "decomposition")
    with reading(folder, "the result of a fit"):
        data = _load_compendium(folder, record)
        return Decomposition(
            data=data,
            components=_load_components(folder, data),
            gene_fit=_stored(folder, "gene_fit"),
            sample_fit=_stored(folder, "sample_fit"),
            draws=read_draws(folder / "posterior.nc"),
            tau=_stored(folder, "tau").to_numpy().T,
            record=record,
            network=_stored(folder, "network") if record.details["has_network"] else None,
        )


def _stored(folder: Path, name: str) -> pd.DataFrame:
    path = folder / "store" / f"{name}.parquet"
    with reading(path, "Parquet"):
        return pd.read_parquet(path)


def _load_compendium(folder: Path, record: RunRecord) -> Compendium:
    described = record.details["preparation"]
    preparation = Preparation(
        units=Units(described["units"]),
        centring=described["centring"],
        baselines=_stored(folder, "baselines"),
        baseline_of_project=described["baseline_of_project"],
        lengths=_stored(folder, "lengths")["length"] if described["used_lengths"] else None,
    )
    values, genes, samples = (_stored(folder, name) for name in ("values", "genes", "samples"))
    return Compendium(values, genes, samples, preparation, record.dropped, tuple(described["warnings"]))


def _load_components(folder: Path, data: Compendium) -> Components:
    table = _stored(folder, "components")

    def by_component(name: str, rows: pd.Index, dtype: type = np.float32) -> pd.DataFrame:
        return pd.DataFrame(_stored(folder, name).to_numpy(dtype), rows, table.index)

    genes, samples = data.values.axes
    return Components(
        weights=Estimate(*(by_component(f"weights_{part}", genes) for part in _ESTIMATE_PARTS)),
        activities=Estimate(*(by_component(f"activities_{part}", samples).T for part in _ESTIMATE_PARTS)),
        probability=by_component("probability", genes),
        membership=by_component("membership", genes, bool),
        table=table,
    )
