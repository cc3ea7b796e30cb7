"""Gene and sample tables, as pymodulon keeps them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.io.columns import GENE_COLUMNS, GENE_ID, SAMPLE_COLUMNS, SAMPLE_ID, text_at, without_paths
from unbraid.ica.io.matrix import Expression
from unbraid.tables import Table, TableSource, read_table
from unbraid.wording import listing

type Aliases = Mapping[str, tuple[str, ...]]

# A feature of several exons lists them all, as in featureCounts' '11869;12613'.
_PIECE_THAT_COUNTS = {"start": min, "end": max}


def read_sample_table(source: TableSource) -> Table:
    return _read(source, SAMPLE_ID, SAMPLE_COLUMNS)


def read_gene_table(source: TableSource) -> Table:
    return _read(source, GENE_ID, GENE_COLUMNS)


def _read(source: TableSource, identifiers: tuple[str, ...], aliases: Aliases) -> Table:
    if isinstance(source, pd.DataFrame) and not isinstance(source.index, pd.RangeIndex | pd.MultiIndex):
        source = source.set_axis(source.index.astype(str))
    known = [*identifiers, *(name for names in aliases.values() for name in names)]
    table = read_table(source, known=known, ragged=True)
    if table.frame.empty:
        raise InputError(f"{table.name}: the table has a header but no rows. Fill it in, or leave it out.")
    return table


def positions_in(known: pd.Index, names: pd.Index | pd.Series) -> np.ndarray:
    """Where each name stands in the unique `known`, or -1. Letter case counts only where it tells two apart."""
    exact = known.get_indexer(names)
    if (exact >= 0).all():
        return exact
    lower = pd.Series(np.arange(len(known)), known.str.lower())
    lower = lower[~lower.index.duplicated(keep=False)]
    return np.where(exact >= 0, exact, lower.reindex(names.str.lower(), fill_value=-1))


def _rows_in(labels: pd.Index, table: Table, key: int) -> np.ndarray:
    """Where each row stands in `labels`, going by one column. Paths of alignments stand for their samples."""
    return positions_in(labels, without_paths(pd.Index(text_at(table, key))))


def best_key(table: Table, labels: pd.Index) -> tuple[int, int]:
    """The position of the column that names the most of `labels`, and how many it names."""
    best = (0, 0)
    for position in range(table.frame.shape[1]):
        found = _rows_in(labels, table, position)
        if (count := len(np.unique(found[found >= 0]))) > best[1]:
            best = (position, count)
        if count == len(labels):
            break
    return best


def listed(table: Table | None, labels: pd.Index) -> pd.Index:
    """The labels that a table has a row for."""
    if table is None:
        return labels[:0]
    position = _rows_in(labels, table, best_key(table, labels)[0])
    return labels[position[position >= 0]]


def annotate_samples(expression: Expression, table: Table | None) -> None:
    """Add a sample table to what the expression file itself said of its samples."""
    samples = _standard(_own_table(expression.name, expression.samples), SAMPLE_COLUMNS).set_axis(
        expression.samples.index
    )
    if table is not None:
        given, absent = _aligned(table, expression, "sample", SAMPLE_COLUMNS)
        samples = _overlaid(samples, given)
        if "condition" not in samples:
            expression.warnings.append(f"{table.name} has no column named 'condition', so no replicates are known.")
        elif len(unknown := samples.index[samples["condition"].isna()].union(absent, sort=False)):
            expression.warnings.append(
                f"{table.name} gives no condition for {listing(unknown)}. Each counts as a condition of its own."
            )
        for column in samples.columns.intersection(["project", "condition"]):
            _warn_of_case(expression, table.name, samples[column])
    expression.samples = samples


def annotate_genes(expression: Expression, table: Table | None) -> None:
    """Add a gene table to what the expression file itself said of its genes."""
    genes = _standard(_own_table(expression.name, expression.genes), GENE_COLUMNS).set_axis(expression.genes.index)
    if table is not None:
        given, absent = _aligned(table, expression, "gene", GENE_COLUMNS)
        genes = _overlaid(genes, given)
        if len(absent):
            expression.warnings.append(f"{table.name} lacks {len(absent):,} of the genes: {listing(absent)}.")
    expression.genes = genes


def _own_table(name: str, annotation: pd.DataFrame) -> Table:
    return Table(name, annotation.set_axis(range(1, len(annotation) + 1)).rename(columns=str))


def _overlaid(own: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    shared = {
        name: given[name].where(given[name].notna(), own[name]) for name in given.columns.intersection(own.columns)
    }
    return given.assign(**shared).join(own[own.columns.difference(given.columns, sort=False)])


def _warn_of_case(expression: Expression, name: str, labels: pd.Series) -> None:
    distinct = pd.Index(labels.dropna().unique(), dtype=object)
    if len(alike := distinct[distinct.str.lower().duplicated(keep=False)]):
        expression.warnings.append(
            f"{name}: {listing(sorted(alike, key=str.lower))} differ only in letter case, and count as different "
            f"{labels.name}s. If they are the same, spell them alike."
        )


def _aligned(table: Table, expression: Expression, noun: str, aliases: Aliases) -> tuple[pd.DataFrame, pd.Index]:
    """The table's row for each gene or sample of the expression, and those that have no row."""
    labels = expression.values.index if noun == "gene" else expression.values.columns
    key, count = best_key(table, labels)
    if not count:
        raise InputError(
            f"{table.name}: no column holds the {noun} names of {expression.name}, such as {listing(labels[:3])}. "
            f"Its first column has {listing(text_at(table, 0)[:3])}. Use the same names in both files."
        )
    position = _rows_in(labels, table, key)
    others = np.delete(np.arange(table.frame.shape[1]), key)
    rows = _standard(replace(table, frame=table.frame.iloc[position >= 0, others]), aliases)
    names = labels[position[position >= 0]]
    versions = rows[rows.columns.intersection(list(aliases))].assign(**{noun: names}).drop_duplicates()
    if len(conflicts := versions[versions[noun].duplicated()]) and noun == "sample":
        raise table.error(
            conflicts.index[0],
            f"{conflicts[noun].iloc[0]!r} was described differently in an earlier row. Keep one row for each sample.",
        )
    if len(conflicts):
        expression.warnings.append(
            f"{table.name} has differing rows for {listing(conflicts[noun].unique())}. The first of each was used."
        )
    return rows.set_axis(names)[~names.duplicated()].reindex(labels), labels.difference(names, sort=False)


def _standard(table: Table, aliases: Aliases) -> pd.DataFrame:
    """Give known columns their standard names and types. All others stay text; empty cells become NaN."""
    standard = {found: name for name, names in aliases.items() if (found := table.find(*names)) is not None}
    columns = {}
    for position, heading in enumerate(table.frame.columns):
        name = standard.get(heading, heading)
        if heading in standard and name in ("start", "end", "length"):
            columns[name] = _base_pairs(table, heading, name)
        elif name:
            text = table.text(heading).str.strip() if heading in standard else text_at(table, position)
            columns.setdefault(name, text.where(text != ""))
    return pd.DataFrame(columns, index=table.frame.index)


def _base_pairs(table: Table, heading: str, name: str) -> np.ndarray:
    text = table.text(heading)
    if name in _PIECE_THAT_COUNTS and text.str.fullmatch(r"\d+(;\d+)*").all():
        return np.array([_PIECE_THAT_COUNTS[name](map(int, cell.split(";"))) for cell in text], float)
    numbers = table.numbers(heading)
    return np.where(np.isfinite(numbers), numbers, np.nan)
