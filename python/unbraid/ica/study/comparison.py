"""Match the modules of a fit with those of another fit or a published table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unbraid.checks import require_share
from unbraid.errors import InputError
from unbraid.ica.decomposition import Decomposition
from unbraid.ica.io.expression import read_matrix
from unbraid.ica.io.network import gene_positions
from unbraid.ica.model.matching import match_components, weight_correlations
from unbraid.ica.study import defaults
from unbraid.ica.study.reading import read_orthologues
from unbraid.wording import listing

_FEWEST_SHARED_GENES = 20


def compare(
    result: Decomposition, other: Any, *, orthologues: Any = None, min_correlation: float = defaults.MATCH_CORRELATION
) -> pd.DataFrame:
    """Pair modules one to one by the correlation of their gene weights, whatever their sign, scale and order.

    Parameters
    ----------
    result
        The fit.
    other
        Another `Decomposition` or its folder, or a table of genes by modules such as a published M, or its path.
    orthologues
        For another species: a table, or its path, with a column of this fit's genes and a column of the other's.
    min_correlation
        Pairs whose absolute correlation is below this are left unmatched.

    Returns
    -------
    pandas.DataFrame
        `module`, `other`, `correlation` and `matched`: first the pairs, best first; then each side's unmatched
        modules. Those have the other side empty, and `closest` and `correlation` give their nearest module there,
        which shows splits and merges. Between two fits, `member_jaccard` compares members among the shared genes.
    """
    require_share("min_correlation", min_correlation)
    weights, genes, membership = _modules_of(other)
    own_genes, other_genes = _shared_genes(result.data.genes, genes, orthologues)
    left, right = result.M.loc[own_genes], weights.loc[other_genes]
    rows, columns, correlation = match_components(left, right)
    order = np.argsort(-np.abs(correlation), kind="stable")[: np.sum(np.abs(correlation) >= min_correlation)]
    pairs = pd.DataFrame(
        {"module": left.columns[rows[order]], "other": right.columns[columns[order]], "correlation": correlation[order]}
    )
    if membership is not None:
        ours = result.membership.loc[own_genes, pairs["module"]].to_numpy(bool)
        theirs = membership.loc[other_genes, pairs["other"]].to_numpy(bool)
        pairs["member_jaccard"] = (ours & theirs).sum(axis=0) / np.maximum((ours | theirs).sum(axis=0), 1)
    unmatched = [
        _unmatched("module", left.drop(columns=pairs["module"]), right),
        _unmatched("other", right.drop(columns=pairs["other"]), left),
    ]
    table = pd.DataFrame([*pairs.to_dict("records"), *unmatched[0], *unmatched[1]], columns=[*pairs.columns, "closest"])
    table.insert(3, "matched", table.index < len(pairs))
    return table


def _modules_of(other: Any) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None]:
    """Return the other side's weights, its gene table and, if it is a fit, its membership."""
    if isinstance(other, str | Path) and Path(other).expanduser().is_dir():
        other = Decomposition.load(Path(other).expanduser())
    if isinstance(other, Decomposition):
        return other.M, other.data.genes, other.membership
    weights = read_matrix(other).fillna(0.0)
    return weights, weights[[]], None


def _shared_genes(own: pd.DataFrame, other: pd.DataFrame, orthologues: Any) -> tuple[pd.Index, pd.Index]:
    if orthologues is None:
        position = gene_positions(own, other.index.to_series())
        own_shared, other_shared = own.index[position[position >= 0]], other.index[position >= 0]
    else:
        own_shared, other_shared = read_orthologues(orthologues, own, other)
    if len(own_shared) < min(_FEWEST_SHARED_GENES, len(own)):
        raise InputError(
            f"The two sides share {len(own_shared)} genes, too few to compare: this fit has "
            f"{listing(own.index[:3])}, and the other {listing(other.index[:3])}. Genes must be in rows; "
            "for other identifiers give --orthologues FILE."
        )
    return own_shared, other_shared


def _unmatched(side: str, modules: pd.DataFrame, candidates: pd.DataFrame) -> list[dict[str, Any]]:
    if candidates.columns.empty:
        return [{side: name} for name in modules.columns]
    correlation = weight_correlations(modules, candidates)
    closest = np.abs(correlation).argmax(axis=1)
    return [
        {side: name, "correlation": correlation[row, column], "closest": candidates.columns[column]}
        for row, (name, column) in enumerate(zip(modules.columns, closest, strict=True))
    ]
