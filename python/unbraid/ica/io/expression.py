"""Expression tables as they come: text, Parquet, Excel, h5ad, DataFrames, AnnData and arrays."""

from __future__ import annotations

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from unbraid.delimited import folded
from unbraid.errors import InputError, existing_file, import_extra, reading
from unbraid.ica.io.columns import (
    ANNOTATION,
    GENE_ID,
    SAMPLE_ID,
    identifier_position,
    is_text_column,
    looks_numeric,
    numeric_share,
    text_at,
    without_paths,
)
from unbraid.ica.io.matrix import Expression, check_size, labelled
from unbraid.ica.options import Units
from unbraid.tables import Table, TableSource, read_table
from unbraid.wording import listing, suggest

if TYPE_CHECKING:
    from anndata import AnnData

type ExpressionSource = TableSource | AnnData | ArrayLike

_TOTALS_ROW = re.compile(
    r"__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"  # HTSeq
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"  # STAR
    r"|(grand )?totals?:?",
    re.IGNORECASE,
)
_NF_CORE_NAME = re.compile(r"\.merged\.(?:gene|transcript)_(counts|tpm|lengths)")


def read_expression(source: ExpressionSource, layer: str | None = None) -> Expression:
    """Read genes by samples (samples by genes from AnnData), and set annotation apart from data."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".h5ad":
        expression = _from_h5ad(existing_file(source), layer)
    elif hasattr(source, "var_names"):
        expression = _from_anndata(source, "the AnnData", layer)
    elif layer is not None:
        raise InputError("--layer chooses a matrix of an h5ad file or AnnData, and this input is neither. Remove it.")
    elif isinstance(source, str | Path | pd.DataFrame):
        if isinstance(source, pd.DataFrame) and isinstance(source.index, pd.RangeIndex):
            source = source.set_axis(list(source.index))  # row numbers are the identifiers if no column has better
        expression = _from_table(read_table(source, known=GENE_ID, row_labels=True))
    else:
        expression = _from_array(source)
    if (infinite := np.isinf(expression.values.to_numpy())).any():
        raise InputError(
            f"{expression.first_cell(infinite)}, where a finite number was expected. "
            "Take logs as log2(TPM + 1), or leave the cell empty."
        )
    return expression


def read_matrix(source: TableSource) -> pd.DataFrame:
    """Read any table of genes by numeric columns, such as a published M."""
    return read_expression(source).values


def _from_table(table: Table) -> Expression:
    columns = table.frame.columns
    check_size(table.name, len(table.frame), len(columns))
    key = identifier_position(table)
    is_sample = np.array(
        [
            position != key and name != "" and folded(name) not in ANNOTATION and not is_text_column(table, position)
            for position, name in enumerate(columns)
        ]
    )
    if not is_sample.any():
        raise InputError(
            f"{table.name}: found no column of numbers among {listing(columns)}. Give one column for each sample."
        )
    _check_header(table, key)
    identifiers = text_at(table, key)
    numbers = table.numbers(columns[is_sample])
    if (unnamed := (identifiers == "").to_numpy() & ~np.isnan(numbers).all(axis=1)).any():
        raise table.error(identifiers.index[unnamed][0], "this row has values but no gene. Name it, or delete it.")
    others = [position for position, sample in enumerate(is_sample) if not sample and position != key]
    annotation = table.frame.iloc[:, [position for position in others if columns[position]]]
    samples = pd.DataFrame(index=without_paths(columns[is_sample]))
    expression = labelled(table.name, numbers, annotation.set_axis(identifiers), samples)
    expression.corner, expression.declared_units = columns[key], _declared_units(table)
    _report_annotation(expression, table, others)
    expression.drop_genes(expression.values.index.str.fullmatch(_TOTALS_ROW), "rows that are totals")
    return expression


def _report_annotation(expression: Expression, table: Table, positions: list[int]) -> None:
    """Warn of the annotation that could be a sample: numbers under a known heading, and words mixed with numbers."""
    headings = table.frame.columns
    names = {
        position: headings[position] or f"column {position + 1}" for position in positions if position or headings[0]
    }
    if names:
        expression.dropped["columns that are annotation"] = list(names.values())
    doubtful = [
        name
        for position, name in names.items()
        if numeric_share(table, position) > (0.5 if folded(name) in ANNOTATION else 0.1)
    ]
    if doubtful and not expression.declared_units:
        expression.warnings.append(
            f"{table.name}: took {listing(doubtful)} for annotation. If one of these is a sample, rename it and "
            "empty its cells that are not numbers."
        )


def _check_header(table: Table, key: int) -> None:
    names = table.frame.columns.delete(key)
    corner = table.frame.columns[key]
    is_heading = corner == "" or folded(corner) in ANNOTATION or folded(corner) in map(folded, SAMPLE_ID)
    if table.delimiter and not is_heading and all(looks_numeric(name) or name in ("", "NA") for name in names):
        raise InputError(
            f"{table.name}: the first row, {corner!r}, holds numbers where sample names were expected. "
            "Add a header row; if these numbers are the names, call the first column 'gene'."
        )


def _declared_units(table: Table) -> Units | None:
    if all(table.find(name) for name in ("Geneid", "Chr", "Start", "End", "Strand", "Length")):
        return Units.COUNTS
    if not (nf_core := _NF_CORE_NAME.search(Path(table.name).name)):
        return None
    if nf_core[1] == "lengths":
        raise InputError(f"{table.name}: this table holds lengths, not expression. Give the gene_tpm table beside it.")
    return Units(nf_core[1])


def _from_h5ad(path: Path, layer: str | None) -> Expression:
    anndata = import_extra("anndata", "anndata", "Reading h5ad files")
    with reading(path, "h5ad"):
        annotated = anndata.read_h5ad(path, backed="r")  # X stays on disk until its size is checked
        with closing(annotated.file):
            return _from_anndata(annotated, str(path), layer)


def _from_anndata(annotated: Any, name: str, layer: str | None) -> Expression:
    holders = {key: (annotated.layers[key], annotated.var) for key in annotated.layers if key is not None}  # None is X
    if annotated.raw is not None:
        holders.setdefault("raw", (annotated.raw.X, annotated.raw.var))
    if layer is None and not _has_x(annotated):
        raise InputError(f"{name}: X is empty. Choose a matrix with --layer. {suggest('', holders)}")
    if layer is not None and layer not in holders:
        raise InputError(f"{name}: there is no layer {layer!r}. {suggest(layer, holders)}")
    matrix, genes = (annotated.X, annotated.var) if layer is None else holders[layer]
    check_size(name, len(genes), annotated.n_obs)
    return labelled(
        name, _dense(matrix.to_memory() if hasattr(matrix, "to_memory") else matrix).T, genes, annotated.obs
    )


def _has_x(annotated: Any) -> bool:
    return "X" in annotated.file if annotated.isbacked else annotated.X is not None


def _from_array(source: Any) -> Expression:
    if len(shape := getattr(source, "shape", ())) == 2:
        check_size("the array", *shape)
    numbers = _dense(source)
    check_size("the array", *numbers.shape)
    genes, samples = (
        pd.DataFrame(index=[f"{word}{number + 1}" for number in range(count)])
        for word, count in zip(("gene", "sample"), numbers.shape, strict=True)
    )
    expression = labelled("the array", numbers, genes, samples)
    expression.labelled = False
    return expression


def _dense(matrix: Any) -> NDArray[np.floating]:
    expected = "Expected a path, a DataFrame, an AnnData, or a two-dimensional array of real numbers"
    try:
        array = np.asanyarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    except ValueError:
        raise InputError(f"{expected}, but got rows of unequal length.") from None
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise InputError(f"{expected}, but got a {type(matrix).__name__} of {array.dtype} with shape {array.shape}.")
    return np.asarray(np.ma.filled(array if array.dtype.kind == "f" else array.astype(np.float32), np.nan))
