"""Which regulons and gene sets the modules correspond to."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from unbraid.checks import require_share, whole_number
from unbraid.errors import InputError
from unbraid.ica.io.network import read_network
from unbraid.ica.study import defaults
from unbraid.ica.study.overlaps import GeneSets, pair_overlaps, single_overlaps
from unbraid.ica.study.reading import read_gene_sets

if TYPE_CHECKING:
    from unbraid.ica.decomposition import Decomposition

CIRCULAR_WARNING = (
    "Rows marked `circular` test a regulon that the fit was given as its prior. They describe the modules, and are "
    "no evidence that the modules are right."
)
COLUMNS = ["module", "set", "overlap", "module_size", "set_size", "precision", "recall", "f1", "p_value", "q_value"]

_MAX_SETS_IN_PAIRS = 3000
_SAME_SET_F1 = 0.5
_NAMING_F1 = 0.2


def enrich(
    result: Decomposition | pd.DataFrame,
    regulons: Any = None,
    *,
    gene_sets: Any = None,
    set_column: str | None = None,
    fdr: float = defaults.FDR,
    max_regulators: int = 1,
) -> pd.DataFrame:
    """Test each module's members for overlap with regulons or other gene sets.

    The test is Fisher's exact test, one-sided, among the genes of the fit. The false discovery rate is controlled
    over all modules and sets together, by the Benjamini-Hochberg rule.

    Parameters
    ----------
    result
        The fit. For modules from elsewhere, a table of all genes by modules that is true for members.
    regulons
        A `regulator`, `gene_id` table or its path. Default: the network that was given with the fit.
    gene_sets
        Instead of regulons: a GMT file, a table of genes and their sets, or a mapping from names to genes.
    set_column
        The column of a `gene_sets` table that names the sets, such as `COG`.
    fdr
        List overlaps up to this q-value; 1 lists all that share a gene.
    max_regulators
        With 2, also test the genes of both of two regulators (`a+b`) and of either (`a/b`).

    Returns
    -------
    pandas.DataFrame
        By module and rising p-value: `module`, `set`, `overlap`, `module_size`, `set_size`, `precision`, `recall`,
        `f1`, `p_value`, `q_value`, and `circular`, which is true where the set was part of the fit's prior.
    """
    require_share("fdr", fdr)
    whole_number("max_regulators", max_regulators, 1, 2)
    membership, genes, network, prior = _modules_of(result)
    sets = GeneSets(_set_members(genes, network, regulons, gene_sets, set_column), genes.index)
    table = single_overlaps(membership, sets)
    if max_regulators == 2 and len(table):
        if len(sets.names) > _MAX_SETS_IN_PAIRS:
            raise InputError(
                f"Pairs can be tested among {_MAX_SETS_IN_PAIRS:,} sets at most, and there are {len(sets.names):,}. "
                "Give fewer sets, or leave --max-regulators at 1."
            )
        table = pd.concat([table, pair_overlaps(membership, sets, table)])
    table = table[table["q_value"] <= fdr]
    table = table.assign(
        precision=table["overlap"] / table["module_size"],
        recall=table["overlap"] / table["set_size"],
        f1=2 * table["overlap"] / (table["module_size"] + table["set_size"]),
    ).sort_values(["module", "p_value", "f1", "set"], ascending=[True, True, False, True], ignore_index=True)
    in_prior = _sets_in_prior(prior, sets, genes.index)
    return table[COLUMNS].assign(
        module=membership.columns[table["module"]], circular=in_prior[table["first"]] | in_prior[table["second"]]
    )


def best_regulators(enrichment: pd.DataFrame) -> pd.DataFrame:
    """Return each module's most significant row of an `enrich` table, indexed by module."""
    return enrichment.loc[enrichment.groupby("module", sort=False)["p_value"].idxmin()].set_index("module")


def regulator_names(result: Decomposition, enrichment: pd.DataFrame) -> dict[str, str]:
    """Propose a name for each module that matches a set well (F1 of 0.2 or more), for `Decomposition.rename`.

    Modules that share their best set are numbered, the closest match first: `fur-1`, `fur-2`.
    """
    best = best_regulators(enrichment[enrichment["f1"] >= _NAMING_F1]).sort_values("p_value", kind="stable")["set"]
    taken = set(result.components.names.difference(best.index))
    names = {}
    for module, regulator in best.items():
        name, number = regulator, 0
        while name in taken or (number == 0 and (best == regulator).sum() > 1):
            number += 1
            name = f"{regulator}-{number}"
        taken.add(name)
        names[str(module)] = name
    return {module: names[module] for module in result.M.columns if module in names}


def _modules_of(
    result: Decomposition | pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame | None, pd.DataFrame | None]:
    """Return the membership, the gene table, the fit's network, and that network again if it was the prior."""
    if not isinstance(result, pd.DataFrame):
        return (
            result.membership,
            result.data.genes,
            result.network,
            result.network if result.network_was_prior else None,
        )
    membership = result.rename(index=str, columns=str)
    if membership.index.has_duplicates or not membership.isin([0, 1]).all(axis=None):
        raise InputError(
            "A table of members needs one row per gene, and only true and false, or 1 and 0, in its cells."
        )
    return membership, membership[[]], None, None


def _set_members(
    genes: pd.DataFrame, network: pd.DataFrame | None, regulons: Any, gene_sets: Any, set_column: str | None
) -> pd.DataFrame:
    if gene_sets is not None:
        if regulons is not None:
            raise InputError("Give --regulons or --gene-sets, not both: each is a family of tests of its own.")
        return read_gene_sets(gene_sets, genes, set_column)
    if set_column is not None:
        raise InputError("--set-column chooses a column of --gene-sets. Give that table too.")
    if regulons is not None:
        network = read_network(regulons, genes)
    if network is None:
        raise InputError("There is nothing to test the modules against. Give --regulons FILE or --gene-sets FILE.")
    return _as_sets(network)


def _as_sets(network: pd.DataFrame) -> pd.DataFrame:
    return network.rename(columns={"regulator": "set", "gene_id": "gene"})


def _sets_in_prior(network: pd.DataFrame | None, sets: GeneSets, genes: pd.Index) -> np.ndarray:
    """Flag the sets that the prior held, under the same name or as much the same genes under another."""
    if network is None:
        return np.zeros(len(sets.names), bool)
    prior = GeneSets(_as_sets(network), genes)
    f1 = 2 * (sets.table.T @ prior.table).toarray() / np.add.outer(sets.sizes, prior.sizes)
    same_name = pd.Index(sets.names).str.casefold().isin(pd.Index(prior.names).str.casefold())
    return same_name | (f1 >= _SAME_SET_F1).any(axis=1)
