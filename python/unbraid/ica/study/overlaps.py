"""Fisher's test of the overlap between modules and gene sets, alone and in pairs."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbraid.ica.study.significance import benjamini_hochberg

COUNTS = ["overlap", "module_size", "set_size"]


class GeneSets:
    """Named sets of genes, as a sparse table of genes by sets."""

    def __init__(self, pairs: pd.DataFrame, genes: pd.Index) -> None:
        """Take the sets from the `set` and `gene` columns of `pairs`, keeping only `genes`."""
        from scipy.sparse import csr_array

        pairs = pairs.loc[pairs["gene"].isin(genes), ["set", "gene"]].drop_duplicates()
        columns, names = pd.factorize(pairs["set"], sort=True)
        self.names = names.to_numpy(object)
        self.table = csr_array(
            (np.ones(len(pairs), np.int64), (genes.get_indexer(pd.Index(pairs["gene"])), columns)),
            shape=(len(genes), len(names)),
        )
        self.sizes: NDArray[np.int64] = np.bincount(columns, minlength=len(names))


def single_overlaps(membership: pd.DataFrame, sets: GeneSets) -> pd.DataFrame:
    """Test every module against every set, and list the tests in which they share a gene."""
    members = membership.to_numpy(np.int64)
    shared = (sets.table.T @ members).T
    module, first = np.nonzero(shared)
    table = pd.DataFrame(
        {
            "module": module,
            "first": first,
            "second": first,
            "set": sets.names[first],
            "overlap": shared[module, first],
            "module_size": members.sum(axis=0)[module],
            "set_size": sets.sizes[first],
        }
    )
    table["p_value"] = _fisher(table, len(membership))
    return table.assign(q_value=benjamini_hochberg(table["p_value"].to_numpy(), shared.size))


def pair_overlaps(membership: pd.DataFrame, sets: GeneSets, singles: pd.DataFrame) -> pd.DataFrame:
    """Test intersections (`a+b`) and unions (`a/b`) of two sets, and list those that say more than either alone.

    Among hundreds of partners, one improves any good match by luck. So a pair is listed only if its p-value beats
    both of its parts' by the number of partners that were tried.
    """
    set_count = len(sets.names)
    in_both = (sets.table.T @ sets.table).toarray()
    table = pd.concat(
        _pairs_of_module(rows, sets.table[np.flatnonzero(membership.iloc[:, module])].toarray(), in_both)
        for module, rows in singles.groupby("module")
    )
    table = table[table["overlap"] > 0].reset_index(drop=True)
    table["p_value"] = _fisher(table, len(membership))
    tests = membership.shape[1] * set_count * (set_count - 1)
    table["q_value"] = benjamini_hochberg(table["p_value"].to_numpy(), tests)
    table = table[table["p_value"] * 2 * set_count < table["p_alone"]]
    names = sets.names[table["first"]] + table["operator"].to_numpy(object) + sets.names[table["second"]]
    return table.assign(set=names)[singles.columns]


def _pairs_of_module(
    singles: pd.DataFrame, members_by_set: NDArray[np.int64], in_both: NDArray[np.int64]
) -> pd.DataFrame:
    """Count both combinations of every two sets that touch one module."""
    touching, overlap, size, p_value = (
        singles[name].to_numpy() for name in ("first", "overlap", "set_size", "p_value")
    )
    a, b = np.triu_indices(len(touching), 1)
    hits = members_by_set[:, touching].astype(float)
    overlap_both = (hits.T @ hits)[a, b].astype(np.int64)
    size_both = in_both[touching[a], touching[b]]
    both = pd.DataFrame(
        {
            "module": singles["module"].iloc[0],
            "module_size": singles["module_size"].iloc[0],
            "first": touching[a],
            "second": touching[b],
            "p_alone": np.minimum(p_value[a], p_value[b]),
            "operator": "+",
            "overlap": overlap_both,
            "set_size": size_both,
        }
    )
    either = both.assign(
        operator="/", overlap=overlap[a] + overlap[b] - overlap_both, set_size=size[a] + size[b] - size_both
    )
    return pd.concat([both, either])


def _fisher(table: pd.DataFrame, genes: int) -> NDArray[np.float64]:
    """Return the one-sided p-value of each row, computing each distinct contingency table once."""
    from scipy.stats import hypergeom

    shape = (genes + 1,) * 3
    distinct, row = np.unique(
        np.ravel_multi_index(tuple(table[COUNTS].to_numpy(np.int64).T), shape), return_inverse=True
    )
    overlap, module_size, set_size = np.unravel_index(distinct, shape)
    return np.asarray(hypergeom.sf(overlap - 1, genes, set_size, module_size), dtype=np.float64)[row]
