"""Leave out the genes and columns that carry no information, and keep an account of them."""

import numpy as np
import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.io.matrix import Expression
from unbraid.wording import listing

DEFAULT_MIN_TPM = 1.0
_FEWEST_EXPRESSING_SAMPLES = 2
_FEWEST_COLUMNS_TO_COMPARE = 4


def drop_empty(expression: Expression) -> None:
    """Drop genes and samples without a single value."""
    missing = np.isnan(expression.values.to_numpy())
    if missing.all():
        raise InputError(f"{expression.name}: every value is missing. Check that the table was saved whole.")
    expression.drop_genes(missing.all(axis=1), "genes without values")
    if names := expression.drop_samples(missing.all(axis=0), "samples without values"):
        expression.warnings.append(f"{expression.name}: left out {listing(names)}, where every value is missing.")


def drop_foreign_columns(expression: Expression, protected: pd.Index) -> None:
    """Drop numeric annotation that an unknown heading let through. A sample table's samples are `protected`.

    Such a column is whole numbers or far larger values among logarithms, or it does not share the profile of high
    and low genes that all samples of uncentred expression have.
    """
    values = expression.values.iloc[:: max(1, len(expression.values) // 2000)]
    if values.shape[1] < _FEWEST_COLUMNS_TO_COMPARE or len(values) < 20:
        return
    numbers = values.to_numpy()
    size = np.abs(np.nan_to_num(numbers)).mean(axis=0)
    whole = ~(np.floor(numbers) < numbers).any(axis=0) & (size > 0)
    on_log_scale = np.median(size) < 20 and whole.mean() < 0.5 and np.nanmin(numbers) < 0
    foreign = (whole | (size > 50 * max(np.median(size), 1))) if on_log_scale else _unlike_the_rest(numbers)
    foreign &= (size > 0) & ~values.columns.isin(protected)
    if names := expression.drop_samples(foreign, "columns unlike the samples"):
        expression.warnings.append(
            f"{expression.name}: left out {listing(names)}, whose values look like annotation or a failed library. "
            "To keep a column as a sample, list it in --samples."
        )


def _unlike_the_rest(numbers: np.ndarray) -> np.ndarray:
    if np.nanmin(numbers) < 0:
        return np.zeros(numbers.shape[1], bool)
    logs = np.log1p(numbers.astype(float))
    logs = np.nan_to_num(logs - np.nansum(logs, axis=0) / np.maximum(1, (~np.isnan(logs)).sum(axis=0)))
    profile = np.median(logs, axis=1)
    agreement = profile @ logs / np.maximum(np.linalg.norm(profile) * np.linalg.norm(logs, axis=0), 1e-12)
    observed = (~np.isnan(numbers)).mean(axis=0) > 0.5
    return observed & (agreement < 0.3) & (np.median(agreement) > 0.8)


def drop_samples_without_reads(expression: Expression) -> None:
    if names := expression.drop_samples(expression.values.max() == 0, "samples without reads"):
        expression.warnings.append(f"{expression.name}: left out {listing(names)}, where every value is zero.")


def drop_barely_expressed(expression: Expression, min_tpm: float) -> None:
    """Drop genes that reach `min_tpm` in fewer than two samples. The values are log2(TPM + 1)."""
    expressing = (expression.values.to_numpy() >= np.float32(np.log2(min_tpm + 1))).sum(axis=1)
    expression.drop_genes(expressing < _FEWEST_EXPRESSING_SAMPLES, "genes barely expressed")


def drop_constant(expression: Expression) -> None:
    values = expression.values.to_numpy()
    varies = np.fmax.reduce(values, axis=1, initial=-np.inf) > np.fmin.reduce(values, axis=1, initial=np.inf)
    expression.drop_genes(~varies, "genes that never change")
