"""Tell what a table's numbers are, and bring counts and TPM to the log scale."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbraid.errors import InputError
from unbraid.ica.io.matrix import Expression
from unbraid.ica.options import Units
from unbraid.wording import listing

LINEAR = (Units.COUNTS, Units.TPM)

_LARGEST_LOG = 40  # 2^40 reads is more than any library holds
_LARGEST_LOG_RATIO = 100
_RARE, _END_OF_TAIL = 1e-3, 500
_GENES_INSPECTED = 2000
_LARGEST_VALUE = 1e6  # beyond this, sums of squares lose their meaning in float32


def settle_units(expression: Expression, stated: str | None, expected: Units | None = None) -> Units:
    """Check the stated units against the values or, without any, accept only what is safe to infer.

    `expected` is what an earlier fit was given, for new samples that are prepared like it.
    """
    values = expression.values.to_numpy()
    apparent = _apparent_units(values)
    if stated is None:
        if apparent in (Units.LOG, Units.TPM) and not expression.declared_units:
            _refuse_unlogged(expression)
        if apparent not in LINEAR:
            _check_log_scale(expression, _unlike_log_ratios(values), "--units log-ratio")
            return apparent
        if declared := expression.declared_units or (expected if expected == apparent else None):
            return settle_units(expression, declared)
        raise _linear_values(expression, apparent)
    if stated not in tuple(Units):
        raise InputError(f"--units is {stated!r}; choose from {listing(Units)}.")
    if stated in LINEAR:
        _check_linear_scale(expression, Units(stated), apparent)
    elif apparent in LINEAR and np.nanmax(values) > _LARGEST_LOG:
        raise _linear_values(expression, apparent)
    else:
        _check_log_scale(expression, np.abs(values) > _LARGEST_VALUE)
    return Units(stated)


def _apparent_units(values: NDArray[np.float32]) -> Units:
    lowest, highest = np.nanmin(values), np.nanmax(values)
    if lowest >= 0 and highest > 0:
        if not (np.floor(values) < values).any():
            return Units.COUNTS
        return Units.TPM if highest > _LARGEST_LOG else Units.LOG
    # Log ratios scatter around zero. Levels lie well above it, or differ far more between genes than between samples.
    some = _some_genes(values)
    level, spread = np.nanmean(some, axis=1), np.nanstd(some, axis=1)
    above_zero = np.median(level) > max(1, level.std() / 2)
    return Units.LOG if above_zero or level.std() > max(2, 3 * spread.mean()) else Units.LOG_RATIO


def _linear_values(expression: Expression, apparent: Units) -> InputError:
    looks = (
        "raw counts: all are whole numbers" if apparent == Units.COUNTS else "linear TPM or counts: none is negative"
    )
    return InputError(
        f"{expression.name}: the values look like {looks}, and the largest is {expression.values.max(axis=None):,.0f}. "
        "The model needs log expression. To have them converted, add --units counts (with gene lengths in --genes, "
        "if you have them), or --units tpm for TPM, FPKM and CPM."
    )


def _refuse_unlogged(expression: Expression) -> None:
    """Catch linear values that are small enough to pass for logarithms: fold changes and proportions."""
    some = _some_genes(expression.values.to_numpy())
    typical = np.nanmedian(some, axis=1)
    if np.nanmin(some) > 0 and (np.abs(np.log2(typical)) < 1).mean() > 0.75:
        raise InputError(
            f"{expression.name}: the values look like fold changes: all are positive, and most genes lie near 1. "
            "Take their log2 first or, if they are logarithms already, add --units log."
        )
    positive = some[some > 0]
    if len(positive) and 100 * np.median(positive) < positive.max() <= _LARGEST_LOG:
        raise InputError(
            f"{expression.name}: the values look like linear proportions: none is negative, and a few dwarf the rest. "
            "Scale each sample to a million and add --units tpm or, if they are logarithms already, add --units log."
        )


def _some_genes(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """An even sample of the genes is enough to judge a table's scale."""
    return values[:: max(1, len(values) // _GENES_INSPECTED)].astype(float)


def _unlike_log_ratios(values: NDArray[np.float32]) -> NDArray[np.bool_]:
    """A heavy tail may put a rare value past the limit. Linear values put many there, and codes like -999 are round."""
    extreme = np.abs(values) > _LARGEST_LOG_RATIO
    if extreme.mean() < _RARE:
        rare = values[extreme]
        extreme[extreme.nonzero()] = (rare == np.round(rare)) | (np.abs(rare) > _END_OF_TAIL)
    return extreme


def _check_log_scale(expression: Expression, extreme: NDArray[np.bool_], override: str | None = None) -> None:
    if extreme.any():
        raise InputError(
            f"{expression.first_cell(extreme)}, which is too large for a logarithm. Leave missing values empty, and "
            "take logs before centring." + (f" If the scale is meant, add {override}." if override else "")
        )


def _check_linear_scale(expression: Expression, units: Units, apparent: Units) -> None:
    if (negative := expression.values.to_numpy() < 0).any():
        raise InputError(
            f"{expression.first_cell(negative)}, but --units {units} cannot be negative. "
            "If the values are logarithms, leave --units out."
        )
    if apparent == Units.LOG:
        raise InputError(
            f"{expression.name}: the largest value is {expression.values.max(axis=None):.3g}, so these look like "
            f"logarithms already, and --units {units} would take the log twice. Use --units log."
        )
    if units == Units.COUNTS and _has_thousands_points(values := expression.values.to_numpy()):
        raise InputError(
            f"{expression.first_cell(values % 1 > 0)}, and no count reaches 1,000, so the point seems to mark "
            "thousands. Save the table without thousands separators."
        )


def _has_thousands_points(counts: NDArray[np.float32]) -> bool:
    """Estimated counts have decimals too, but some of those lie below 1 or above 1,000."""
    if np.nanmax(counts) >= 1000 or ((counts > 0) & (counts < 1)).any():
        return False
    return bool((counts % 1 > 0).any() and np.nanmax(np.abs(counts - counts.round(3))) < 1e-4)


def gene_lengths(*gene_tables: pd.DataFrame) -> pd.Series | None:
    """Lengths from the first table with a `length`, or with `start` and `end`; NaN where unusable."""
    for genes in gene_tables:
        if "length" in genes and (genes["length"] > 0).any():
            return genes["length"].where(genes["length"] > 0)
        if "start" in genes and "end" in genes and (genes["end"] - genes["start"]).notna().any():
            return ((genes["end"] - genes["start"]).abs() + 1).rename("length")
    return None


def counts_to_tpm(counts: pd.DataFrame, lengths: pd.Series | None = None) -> pd.DataFrame:
    """Turn read counts, genes by samples, into transcripts per million.

    Without lengths, all genes count as equally long, which gives counts per million.
    """
    rates = counts if lengths is None else counts.div(lengths.reindex(counts.index).astype(np.float32), axis=0)
    totals = np.nansum(rates.to_numpy(), axis=0, dtype=float)
    return rates / (totals / 1e6).astype(np.float32)


def log_expression(tpm: pd.DataFrame) -> pd.DataFrame:
    """log2(TPM + 1)."""
    return np.log2(tpm + 1)
