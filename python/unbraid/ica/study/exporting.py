"""A fit in other programs' formats: pymodulon's JSON, and GMT."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xopen import xopen

from unbraid.errors import InputError
from unbraid.folder import staged_file
from unbraid.result_tables import joined

if TYPE_CHECKING:
    from unbraid.ica.decomposition import Decomposition

_EFFECTS = {1: "+", -1: "-", 0: "?"}
_DECIMALS = 6


def export(result: Decomposition, out: str | Path, *, force: bool = False) -> pd.DataFrame:
    """Write the modules for pymodulon (`.json` or `.json.gz`), or as gene sets (`.gmt`).

    pymodulon calls a gene a member when its weight exceeds the module's threshold. Each threshold is set where it
    gets the fewest genes wrong. GMT lists the members exactly.

    Parameters
    ----------
    result
        The fit.
    out
        The file to write; its ending chooses the format.
    force
        Replace the file if it exists.

    Returns
    -------
    pandas.DataFrame
        One row per module: `module`, `size`, and the members `lost` and `gained` in the export; for pymodulon also
        the `threshold`.
    """
    name = Path(out).name.lower()
    if not name.endswith((".json", ".json.gz", ".gmt")):
        raise InputError(f"{out}: end the name in .json or .json.gz for pymodulon, or in .gmt for gene sets.")
    if result.M.columns.empty:
        raise InputError("This fit has no modules, so there is nothing to export.")
    with (
        staged_file(out, force) as staging,
        xopen(staging, "wb", compresslevel=1, threads=0, format="gz" if name.endswith(".gz") else None) as file,
    ):
        if name.endswith(".gmt"):
            table = result.modules[["size"]].assign(lost=0, gained=0)
            file.write(_gmt(result).encode())
        else:
            table = _thresholds(result)
            file.writelines(_pymodulon_json(result, table["threshold"]))
    return table.reset_index()


def _gmt(result: Decomposition) -> str:
    genes = result.members.groupby("module")["gene"].agg(list)
    rows = ([module, "unbraid module", *genes.get(module, [])] for module in result.M.columns)
    return "".join("\t".join(" ".join(cell.split()) for cell in row) + "\n" for row in rows)


def _thresholds(result: Decomposition) -> pd.DataFrame:
    sizes, members = np.abs(result.M.to_numpy(float).round(_DECIMALS)), result.membership.to_numpy(bool)
    thresholds = np.array([_best_threshold(*column) for column in zip(sizes.T, members.T, strict=True)])
    called = sizes > thresholds
    return result.modules[["size"]].assign(
        lost=(members & ~called).sum(axis=0), gained=(called & ~members).sum(axis=0), threshold=thresholds
    )


def _best_threshold(sizes: NDArray[np.float64], members: NDArray[np.bool_]) -> float:
    """Return the midpoint of the gap between two weights that misplaces the fewest genes."""
    order = np.argsort(-sizes, kind="stable")
    edges = np.concatenate([[2 * sizes.max() + 1], sizes[order], [0]])
    mistakes = np.concatenate([[0], np.cumsum(np.where(members[order], -1, 1))])
    cut = np.argmin(np.where(edges[:-1] > edges[1:], mistakes, len(sizes) + 1))
    return float(edges[cut] + edges[cut + 1]) / 2


def _pymodulon_json(result: Decomposition, thresholds: pd.Series) -> Iterator[bytes]:
    """An object in which each table is a string, which in turn holds JSON."""
    network = result.network
    if network is not None:
        network = network.assign(effect=network["effect"].map(_EFFECTS)).reset_index(drop=True)
    yield b"{"
    for name, matrix in {"M": result.M.astype(float).round(_DECIMALS), "A": result.A, "X": result.X}.items():
        yield f'"{name}": "'.encode()
        yield from _quoted_matrix(matrix)
        yield b'", '
    tables = {
        "log_tpm": None,
        "gene_table": result.data.genes,
        "sample_table": result.data.samples,
        "imodulon_table": result.modules,
        "trn": network,
    }
    stored = {
        name: None if table is None or table.columns.empty else table.to_json(double_precision=_DECIMALS)
        for name, table in tables.items()
    }
    yield json.dumps(stored | {"thresholds": thresholds.to_dict()}).removeprefix("{").encode()


def _quoted_matrix(matrix: pd.DataFrame) -> Iterator[bytes]:
    """What `json.dumps(matrix.to_json())` has between its quotes, a column at a time and in a third of the time."""

    def key(label: str) -> str:
        return json.dumps(json.dumps(label))[1:-1] + ":"

    rows = pa.array(map(key, matrix.index))
    for number, (name, column) in enumerate(matrix.items()):
        values = pc.fill_null(pa.array(column).cast(pa.string()), "null")
        yield f"{',' if number else '{'}{key(name)}{{".encode()
        yield joined(pc.binary_join_element_wise(rows, values, ""), ",")
        yield b"}"
    yield b"}"
