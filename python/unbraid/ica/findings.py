"""What a fit found, in the words that the command, the report and a notebook all show."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unbraid.ica.options import Units
from unbraid.wording import counted

if TYPE_CHECKING:
    from unbraid.ica.compendium import Compendium
    from unbraid.ica.decomposition import Decomposition

_UNITS_IN_WORDS = {
    Units.COUNTS: "counts, converted to log2(TPM + 1) and",
    Units.TPM: "TPM, converted to log2(TPM + 1) and",
    Units.LOG: "log expression,",
    Units.LOG_RATIO: "log ratios,",
}


def findings(result: Decomposition) -> list[str]:
    """The main finding first, then what qualifies it."""
    genes, samples = result.X.shape
    modules, where = result.modules, f"in {genes:,} genes and {samples:,} samples"
    if modules.empty:
        lines = [f"Found no module {where}: no small group of genes varies together beyond noise and background."]
    else:
        sizes, in_all = modules["size"], int((modules["reproducibility"] == 1).sum())
        lines = [
            f"Found {counted(len(modules), 'module')} {where}.",
            f"They hold {counted(result.members['gene'].nunique(), 'gene')}, from {sizes.min():,} to {sizes.max():,} "
            f"each (median {sizes.median():g}).",
        ]
        if len(result.tau) > 1:
            lines.append(f"Found by every chain: {in_all:,} of {len(modules):,}.")
        if result.network is not None:
            lines.append(_regulator_line(result))
    others = {"single-gene component": result.single_gene, "background component": result.background}
    if apart := [counted(len(kind.names), noun) for noun, kind in others.items() if len(kind.names)]:
        lines.append(f"Kept apart from the modules: {' and '.join(apart)}.")
    return [*lines, _input_line(result.data)]


def _regulator_line(result: Decomposition) -> str:
    matched = int(result.modules["regulator"].notna().sum())
    caveat = " The network was the prior, so this is no validation." if result.network_was_prior else ""
    return f"Enriched for a regulon of the network: {matched:,} of {len(result.modules):,}.{caveat}"


def _input_line(data: Compendium) -> str:
    line = f"The input was read as {_UNITS_IN_WORDS[data.preparation.units]} {data.preparation.centring}."
    if data.dropped:
        line += f" Left out: {', '.join(f'{reason} ({len(names):,})' for reason, names in data.dropped.items())}."
    return line
