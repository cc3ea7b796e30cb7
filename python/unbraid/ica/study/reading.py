"""The tables that only the analyses read: gene sets, orthologues and module names."""

from collections.abc import Iterable, Mapping
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from unbraid.errors import InputError, existing_file
from unbraid.ica.io.columns import GENE_ID
from unbraid.ica.io.network import gene_positions
from unbraid.result_tables import original_text
from unbraid.tables import Table, TableSource, read_table, read_text_bytes
from unbraid.wording import listing

type GeneSetSource = TableSource | Mapping[str, Iterable[str]]

_SET = ("set", "gene_set", "term", "pathway", "category", "annotation", "regulator", "regulon", "module", "imodulon")
_ORTHOLOGUE = ("subject", "orthologue", "ortholog")
_OLD_NAME = ("module", "imodulon", "old", "old_name")
_NEW_NAME = ("name", "new", "new_name")


def read_gene_sets(source: GeneSetSource, genes: pd.DataFrame, set_column: str | None = None) -> pd.DataFrame:
    """Return the `set` and `gene` of each pair whose gene, by identifier or name, is in the gene table `genes`."""
    if isinstance(source, Mapping) or (isinstance(source, str | Path) and ".gmt" in Path(str(source).lower()).suffixes):
        if set_column is not None:
            raise InputError("--set-column applies to a table, not to a GMT file or a mapping. Leave it out.")
        name, sets = ("the gene sets", source.items()) if isinstance(source, Mapping) else (str(source), _gmt(source))
        pairs = pd.DataFrame(list(sets), columns=["set", "gene"]).explode("gene").dropna().astype(str)
        labels, listed = pairs["set"], pairs["gene"].str.strip()
    else:
        table = read_table(source, known=(*GENE_ID, *_SET, *filter(None, [set_column])), header=None, ragged=True)
        name, (labels, listed) = table.name, _set_columns(table, genes, set_column)
    # A stray or non-breaking space must not split a set in two.
    labels = labels.map({label: " ".join(label.split()) for label in labels.unique()})
    if (labels == "").all():
        raise InputError(f"{name}: no gene is given a set. Fill in the sets, or choose their column with --set-column.")
    position = gene_positions(genes, listed)
    usable = (position >= 0) & (labels != "").to_numpy()
    if not usable.any():
        raise InputError(
            f"{name}: none of its genes ({listing(listed[:3])}) is among those of the fit "
            f"({listing(genes.index[:3])}). Use the same identifiers, or fit with a --genes table that has gene_name."
        )
    return pd.DataFrame({"set": labels.to_numpy()[usable], "gene": genes.index[position[usable]]})


def _gmt(path: str | Path) -> Iterable[tuple[str, list[str]]]:
    """Each line holds a name, a description and then genes, separated by tabs."""
    lines = read_text_bytes(existing_file(path)).decode().splitlines()
    for number, line in enumerate(lines, 1):
        cells = [cell.strip('" ') for cell in line.split("\t")]
        if len(cells) > 2:
            yield cells[0], cells[2:]
        elif len(cells) == 1 and cells[0] and not cells[0].startswith("#"):
            raise InputError(
                f"{path}, line {number}: expected a set's name, a description and its genes, separated by tabs. "
                "Save the file as tab-separated text."
            )


def _set_columns(table: Table, genes: pd.DataFrame, set_column: str | None) -> tuple[pd.Series, pd.Series]:
    """Return the sets and the genes. The genes are in whichever column names the most of them."""
    chosen = table.column(set_column) if set_column else table.find(*_SET)
    columns = _text_columns(table)
    candidates = [name for name in columns if name != chosen]
    if len(columns) < 2:
        raise InputError(f"{table.name}: expected a column of genes and a column of their sets. Add the missing one.")
    gene_column = max(
        candidates, key=lambda name: np.count_nonzero(np.unique(gene_positions(genes, columns[name])) >= 0)
    )
    others = [name for name in candidates if name != gene_column]
    if chosen is None and len(others) != 1:
        raise InputError(
            f"{table.name}: cannot tell which column names the sets; it has {listing(columns)}. "
            "Head that column 'set', or choose it with --set-column."
        )
    return columns[others[0] if chosen is None else chosen], columns[gene_column]


def read_orthologues(source: TableSource, own: pd.DataFrame, other: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """Return pairs of genes from two gene tables. The columns are found by their content, in either order."""
    table = read_table(source, known=(*GENE_ID, *_ORTHOLOGUE), header=None, ragged=True)
    found = [(gene_positions(own, cells), gene_positions(other, cells)) for cells in _text_columns(table).values()]
    candidates = [np.column_stack([first[0], second[1]]) for first, second in permutations(found, 2)]
    pairs = max(
        (np.unique(rows[(rows >= 0).all(axis=1)], axis=0) for rows in candidates),
        key=len,
        default=np.empty((0, 2), int),
    )
    if len(pairs) == 0:
        raise InputError(
            f"{table.name}: no row pairs a gene of this fit ({listing(own.index[:3])}) with one of the other "
            f"({listing(other.index[:3])}). Give one column of each, with the same identifiers."
        )
    return own.index[pairs[:, 0]], other.index[pairs[:, 1]]


def read_names(source: TableSource) -> dict[str, str]:
    """Return `{module: new name}`. A module whose new name is empty keeps its name."""
    table = read_table(source, known=(*_OLD_NAME, *_NEW_NAME), header=None, ragged=True)
    if table.has_header:
        columns = [table.column(*_OLD_NAME), table.column(*_NEW_NAME)]
    elif len(columns := list(table.frame.columns)) != 2:
        raise InputError(
            f"{table.name}: expected two columns, the module and its new name. Head them 'module' and 'name'."
        )
    old, new = (table.text(column).str.strip().map(original_text) for column in columns)
    old, new = old[new != ""], new[new != ""]
    if new.empty:
        raise InputError(f"{table.name}: no module is given a new name. Fill in the column of names.")
    if len(conflicts := old[new != new.groupby(old).transform("first")]):
        raise table.error(conflicts.index[0], f"{conflicts.iloc[0]!r} already has another new name. Keep one row.")
    return dict(zip(old, new, strict=True))


def parse_names(pairs: Iterable[str]) -> dict[str, str]:
    """Return `{OLD: NEW}` from arguments of the form `OLD=NEW`."""
    names = {}
    for pair in pairs:
        old, equals, new = pair.partition("=")
        if not equals or old in names:
            raise InputError(f"Cannot use {pair!r}. Write OLD=NEW once for each module, as in iM1=iron.")
        names[old] = new
    return names


def _text_columns(table: Table) -> dict[str | int, pd.Series]:
    return {name: table.text(name).str.strip() for name in table.frame.columns}
