"""Which modules move together."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from unbraid.checks import require_share
from unbraid.ica.model.matching import weight_correlations
from unbraid.ica.study import defaults

if TYPE_CHECKING:
    from unbraid.ica.decomposition import Decomposition


def condition_activities(result: Decomposition) -> pd.DataFrame:
    """Return modules by conditions: the mean activity over replicates."""
    return result.A.T.groupby(result.data.conditions, sort=False).mean().T


def cluster_activities(result: Decomposition, *, min_correlation: float = defaults.CLUSTER_CORRELATION) -> pd.DataFrame:
    """Group modules whose activities rise and fall together, or opposite to each other.

    Modules are joined by average linkage on the absolute Spearman correlation across conditions. Ranks keep one
    extreme condition, such as a knock-out, from tying modules together.

    Parameters
    ----------
    result
        The fit.
    min_correlation
        Two groups are joined while their mean absolute correlation is at least this.

    Returns
    -------
    pandas.DataFrame
        In the order of the tree: `module`, `cluster` (from 1), `cluster_size`, and the module's `closest` other
        module with their `correlation`.
    """
    from scipy.cluster.hierarchy import fcluster, leaves_list, linkage

    require_share("min_correlation", min_correlation)
    names = result.A.index
    if len(names) < 2:
        return pd.DataFrame({"module": names, "cluster": 1, "cluster_size": 1, "closest": None, "correlation": np.nan})
    ranks = condition_activities(result).rank(axis=1).T
    correlation = weight_correlations(ranks, ranks)
    np.fill_diagonal(correlation, 0)
    tree = linkage(np.maximum(1 - np.abs(correlation[np.triu_indices(len(names), 1)]), 0), "average")
    order = leaves_list(tree)
    cluster = pd.factorize(fcluster(tree, 1 - min_correlation, "distance")[order])[0] + 1
    closest = (np.abs(correlation) - np.eye(len(names)))[order].argmax(axis=1)
    return pd.DataFrame(
        {
            "module": names[order],
            "cluster": cluster,
            "cluster_size": np.bincount(cluster)[cluster],
            "closest": names[closest],
            "correlation": correlation[order, closest],
        }
    )


def compare_activities(result: Decomposition, x: str, y: str) -> pd.DataFrame:
    """Set one module's activity against another's.

    Returns
    -------
    pandas.DataFrame
        One row per sample: `sample`, `condition`, then `x_module`, `x`, and the 90% interval `x_lower` to `x_upper`,
        and the same for `y`.
    """
    activities = result.activities
    table = pd.DataFrame({"sample": result.A.columns, "condition": result.data.conditions.to_numpy()})
    for axis, module in (("x", result.require_module(x)), ("y", result.require_module(y))):
        table[f"{axis}_module"] = module
        for suffix, values in (("", activities.mean), ("_lower", activities.lower), ("_upper", activities.upper)):
            table[axis + suffix] = values.loc[module].to_numpy()
    return table
