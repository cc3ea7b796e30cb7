"""From any expression input to a Compendium."""

from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.compendium import Compendium, Preparation
from unbraid.ica.io import annotation
from unbraid.ica.io.expression import ExpressionSource, read_expression
from unbraid.ica.io.matrix import Expression
from unbraid.ica.io.network import gene_positions
from unbraid.ica.io.orientation import check_orientation
from unbraid.ica.options import Units
from unbraid.ica.preparation import filtering
from unbraid.ica.preparation.centring import brings_references, centre, centre_like
from unbraid.ica.preparation.units import LINEAR, counts_to_tpm, gene_lengths, log_expression, settle_units
from unbraid.tables import Table, TableSource
from unbraid.wording import listing

_FEWEST_GENES = _FEWEST_SAMPLES = 2


def prepare(
    expression: ExpressionSource | Compendium,
    *,
    samples: TableSource | None = None,
    genes: TableSource | None = None,
    reference: str | None = None,
    units: str | None = None,
    layer: str | None = None,
    min_tpm: float | None = None,
) -> Compendium:
    """Read an expression table and turn it into the log ratios that `fit` works on.

    Parameters
    ----------
    expression
        Genes by samples as a file, DataFrame or array; or samples by genes as an h5ad file or AnnData.
    samples
        A table of samples with `condition` and, optionally, `project` and `reference_condition`.
    genes
        A table of genes with any of `gene_name`, `start`, `end`, `length`, `operon` and `accession`.
    reference
        The condition or sample to centre on. Without it, `reference_condition` centres each project; failing that,
        log ratios stay as they are and expression levels are centred on each gene's mean.
    units
        'counts', 'tpm', 'log' or 'log-ratio'. The last two are recognised. Counts and TPM must be declared, unless
        featureCounts or nf-core/rnaseq wrote the table.
    layer
        The layer of an AnnData to read in place of X, or 'raw'.
    min_tpm
        Drop genes that reach this TPM in fewer than two samples. By default 1 for counts and TPM, and 0 otherwise.
    """
    if isinstance(expression, Compendium):
        if any(option is not None for option in (samples, genes, reference, units, layer, min_tpm)):
            raise InputError(
                "A Compendium is prepared already. Give samples, genes, reference, units, layer and min_tpm to "
                "`prepare`, and leave them out here."
            )
        return expression
    table = read_expression(expression, layer)
    sample_table = None if samples is None else annotation.read_sample_table(samples)
    gene_table = None if genes is None else annotation.read_gene_table(genes)
    _borrow_labels(table, sample_table, gene_table)
    check_orientation(table, sample_table, gene_table)
    _tidy(table, sample_table, gene_table)
    settled = settle_units(table, units)
    lengths = gene_lengths(table.genes) if settled == Units.COUNTS else None
    if settled in LINEAR:
        table.values = log_expression(_tpm(table, settled, lengths))
    _filter_genes(table, settled, min_tpm)
    return _compendium(table, centre(table, Preparation(settled, lengths=lengths), reference))


def prepare_like(
    fitted: Compendium,
    expression: ExpressionSource,
    *,
    samples: TableSource | None = None,
    reference: str | None = None,
    units: str | None = None,
    layer: str | None = None,
) -> Compendium:
    """Prepare new samples as those of `fitted` were, on its genes; the genes that they lack are NaN.

    They are centred on `reference` or on their own `reference_condition` if that is among them, and otherwise on
    what was subtracted from the fitted samples. The other parameters are those of `prepare`.
    """
    table = read_expression(expression, layer)
    sample_table = None if samples is None else annotation.read_sample_table(samples)
    _borrow_labels(table, sample_table, Table("the fit", fitted.genes.index.to_frame()))
    _adopt_identifiers(table, fitted.genes)
    _tidy(table, sample_table, None)
    settled = settle_units(table, units, fitted.preparation.units)
    if settled in LINEAR:
        table.values = log_expression(_tpm_like(table, settled, fitted))
    table.drop_genes(~table.values.index.isin(fitted.genes.index), "genes that the fit lacks")
    preparation = replace(fitted.preparation, units=settled)
    if reference is None and not brings_references(table.samples, preparation):
        centre_like(table, settled, fitted.preparation)
    else:
        preparation = centre(table, preparation, reference)
    table.values, table.genes = table.values.reindex(fitted.genes.index), fitted.genes
    return _compendium(table, preparation)


def _borrow_labels(table: Expression, sample_table: Table | None, gene_table: Table | None) -> None:
    """A bare array takes its labels from the first columns of the tables, row for row."""
    if table.labelled:
        return
    for axis, (noun, source) in enumerate((("gene", gene_table), ("sample", sample_table))):
        if source is None:
            continue
        labels = pd.Index(source.text(source.frame.columns[0]).str.strip(), name=noun)
        if len(labels) != table.values.shape[axis] or labels.has_duplicates:
            raise InputError(
                f"The array is {table.values.shape[0]:,} genes by {table.values.shape[1]:,} samples, but {source.name} "
                f"names {labels.nunique():,} {noun}s in {len(labels):,} rows. Give one row for each, in order."
            )
        table.values = table.values.set_axis(labels, axis=axis)
    table.genes, table.samples = table.genes.set_axis(table.values.index), table.samples.set_axis(table.values.columns)


def _adopt_identifiers(table: Expression, genes: pd.DataFrame) -> None:
    """Call the new table's genes what the fit calls them."""
    given = table.values.index
    position = gene_positions(genes, given.to_series())
    if not (position >= 0).any():
        transposed = table.values.columns.isin(genes.index).any()
        remedy = "It looks transposed: make genes the rows." if transposed else "Use the same identifiers."
        raise InputError(
            f"{table.name}: none of its genes ({listing(given[:3])}) is among those of the fit "
            f"({listing(genes.index[:3])}). {remedy}"
        )
    adopted = given.where(position < 0, genes.index[position])
    adopted = adopted.where(~adopted.duplicated(keep=False), given)
    table.values, table.genes = table.values.set_axis(adopted), table.genes.set_axis(adopted)


def _tidy(table: Expression, sample_table: Table | None, gene_table: Table | None) -> None:
    filtering.drop_empty(table)
    filtering.drop_foreign_columns(table, annotation.listed(sample_table, table.values.columns))
    annotation.annotate_samples(table, sample_table)
    annotation.annotate_genes(table, gene_table)


def _tpm(table: Expression, units: Units, lengths: pd.Series | None) -> pd.DataFrame:
    if units == Units.COUNTS and lengths is None:
        table.warnings.append(
            "No gene lengths were given, so counts became counts per million, not TPM. Length nearly cancels in log "
            "ratios; to use it, add a `length` column to --genes."
        )
    if lengths is not None:
        names = table.drop_genes(lengths.reindex(table.values.index).isna(), "genes without a length")
        if names:
            table.warnings.append(f"Left out {len(names):,} genes that have no length: {listing(names)}.")
    filtering.drop_samples_without_reads(table)
    return counts_to_tpm(table.values, lengths) if units == Units.COUNTS else table.values


def _tpm_like(table: Expression, units: Units, fitted: Compendium) -> pd.DataFrame:
    """Counts of some genes are scaled to the share that those genes had in the fit's reference, not to a million."""
    if units == Units.TPM:
        return _tpm(table, units, None)
    earlier = fitted.preparation
    lengths = earlier.lengths if earlier.units == Units.COUNTS else gene_lengths(fitted.genes, table.genes)
    tpm = _tpm(table, units, lengths)
    if earlier.units == Units.LOG_RATIO:
        return tpm
    typical = 2 ** earlier.baselines.mean(axis=1).to_numpy() - 1
    observed = tpm.reindex(earlier.baselines.index).notna().to_numpy()
    return tpm * (typical @ observed / typical.sum())


def _filter_genes(table: Expression, units: Units, min_tpm: float | None) -> None:
    if min_tpm is None:
        min_tpm = filtering.DEFAULT_MIN_TPM if units in LINEAR else 0
    elif not isinstance(min_tpm, Real) or not 0 <= min_tpm < np.inf:
        raise InputError(f"--min-tpm is {min_tpm!r}; give a number from 0 up.")
    elif units == Units.LOG_RATIO:
        raise InputError(
            f"{table.name} holds log ratios, which do not show how high a gene's TPM is. Remove --min-tpm."
        )
    if table.values.shape[1] >= _FEWEST_SAMPLES:
        if min_tpm:
            filtering.drop_barely_expressed(table, min_tpm)
        filtering.drop_constant(table)
    genes, samples = table.values.shape
    if genes < _FEWEST_GENES or samples < _FEWEST_SAMPLES:
        lost = "; ".join(f"{reason}: {len(names):,}" for reason, names in table.dropped.items())
        raise InputError(
            f"{table.name}: a fit needs at least {_FEWEST_GENES} genes and {_FEWEST_SAMPLES} samples, but the usable "
            f"part is {genes:,} by {samples:,}{f' (left out were {lost})' if lost else ''}. Give a larger table."
        )


def _compendium(table: Expression, preparation: Preparation) -> Compendium:
    values = pd.DataFrame(np.ascontiguousarray(table.values, np.float32), table.values.index, table.values.columns)
    return Compendium(values, table.genes, table.samples, preparation, table.dropped, tuple(table.warnings))
