"""Regulatory networks: one row for each regulator and gene."""

import numpy as np
import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.io.annotation import positions_in
from unbraid.ica.io.columns import GENE_ID
from unbraid.tables import TableSource, read_table
from unbraid.wording import listing

_REGULATOR = ("regulator", "tf", "transcription_factor", "regulator_name", "regulon", "source")
_TARGET = (*GENE_ID, "target", "target_gene", "regulated_gene", "gene_name")
_EFFECT = ("effect", "sign", "mode", "regulation", "function")

_ACTIVATION = {"+", "1", "+1", "1.0", "activation", "activator", "activates", "positive", "up"}
_REPRESSION = {"-", "−", "–", "-1", "-1.0", "repression", "repressor", "represses", "negative", "down"}
_BOTH = {"+-", "-+", "+/-", "-/+", "dual"}


def read_network(source: TableSource, genes: pd.DataFrame) -> pd.DataFrame:
    """Read the pairs that concern `genes`, a gene table. Targets may be identifiers or gene names.

    Returns
    -------
    pandas.DataFrame
        `regulator`, `gene_id` and `effect`, once for each pair. The effect is 1, -1, or 0 if unknown or conflicting.
        `attrs['warnings']` tells of rows that were left out.
    """
    table = read_table(source, known=(*_REGULATOR, *_TARGET, *_EFFECT), ragged=True)
    regulator, target = (table.text(table.column(*names)).str.strip() for names in (_REGULATOR, _TARGET))
    if len(regulator) and (regulator == "").all():
        raise InputError(f"{table.name}: the column of regulators is empty. Name the regulator in each row.")
    position = gene_positions(genes, target)
    if not (position >= 0).any():
        raise InputError(
            f"{table.name}: none of its genes ({listing(target[:3]) or 'it has no rows'}) is among those of the "
            f"expression table ({listing(genes.index[:3])}). Use the same identifiers, or give a --genes table "
            "with a gene_name column."
        )
    column = table.find(*_EFFECT)
    effect = table.text(column).str.strip(" '").str.lower() if column else pd.Series("", target.index)
    pairs = pd.DataFrame(
        {
            "regulator": _one_spelling(regulator),
            "gene_id": genes.index[position],
            "up": effect.isin(_ACTIVATION | _BOTH),
            "down": effect.isin(_REPRESSION | _BOTH),
        }
    )
    signs = pairs[(position >= 0) & (regulator != "")].groupby(["regulator", "gene_id"]).any().astype(int)
    network = (signs["up"] - signs["down"]).rename("effect").reset_index()
    network.attrs["warnings"] = _losses(table.name, regulator, target, position >= 0)
    return network


def _one_spelling(names: pd.Series) -> pd.Series:
    """'RpoD', 'rpoD' and 'rpoD.' are one regulator, which goes by its commonest spelling."""
    spellings = names.value_counts().index.to_series()
    plain = spellings.str.normalize("NFKC").str.casefold().str.rstrip(".")
    return names.map(spellings.groupby(plain).transform("first"))


def _losses(name: str, regulator: pd.Series, target: pd.Series, known: np.ndarray) -> list[str]:
    warnings = []
    if len(blank := regulator.index[(regulator == "") & (target != "")]):
        warnings.append(
            f"{name}: left out {len(blank):,} rows without a regulator, the first at line {blank[0]}. "
            "Name the regulator in each row."
        )
    if known.mean() < 0.5:
        warnings.append(
            f"{name}: only {known.sum():,} of its {len(known):,} rows name a gene of the expression table. "
            f"Among the others are {listing(target[~known].unique(), 3)}."
        )
    return warnings


def gene_positions(genes: pd.DataFrame, names: pd.Series) -> np.ndarray:
    """Each name's row in a gene table, found by identifier or else by a gene name that is unique; -1 if neither."""
    position = positions_in(genes.index, names)
    if "gene_name" not in genes or (position >= 0).all():
        return position
    named = np.flatnonzero(genes["gene_name"].notna() & ~genes["gene_name"].duplicated(keep=False))
    by_name = positions_in(pd.Index(genes["gene_name"].iloc[named], dtype=object), names)
    return np.where(position >= 0, position, np.append(named, -1)[by_name])
