"""Activities of samples, given the gene weights of a fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbraid.ica.compendium import Compendium
from unbraid.ica.model.posterior import INTERVAL_REACH
from unbraid.wording import listing

if TYPE_CHECKING:
    from unbraid.ica.decomposition import Decomposition

type Floats = NDArray[np.float64]

_SMALLEST_VARIANCE, _OFFSET_VARIANCE = 1e-12, 100.0
_POOR_FIT = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class Projection:
    """New samples in terms of the modules of a fit.

    Attributes
    ----------
    table
        One row per sample and module: `sample`, `condition`, `module`, `activity`, its 90% interval `lower` to
        `upper`, and `members_observed`, the share of the module's genes that the sample has values for.
    samples
        One row per sample: `sample`, `genes_observed`, and `misfit`, its residual sd over that of the fitted samples.
    warnings
        What the user should know.
    """

    table: pd.DataFrame
    samples: pd.DataFrame
    warnings: tuple[str, ...]

    @property
    def A(self) -> pd.DataFrame:
        """Modules by new samples, on the scale of the fit's `A`."""
        wide = self.table.pivot(index="module", columns="sample", values="activity")
        return wide.reindex(index=self.table["module"].unique(), columns=self.samples["sample"])

    def __repr__(self) -> str:
        return f"<Projection: {len(self.samples):,} samples, {self.table['module'].nunique():,} modules>"


def project(
    result: Decomposition,
    expression: Any,
    *,
    samples: Any = None,
    reference: str | None = None,
    units: str | None = None,
) -> Projection:
    """Estimate the activities of new samples, without refitting.

    Genes are weighted by their noise, background components are allowed for, and missing genes are left out, which
    widens the intervals of their modules. So does fitting worse than the compendium did.

    Parameters
    ----------
    result
        The fit whose modules are used.
    expression
        Genes by new samples, in any form that `fit` reads. They are transformed and centred as the fit's were.
    samples
        The new samples' table, with their `condition`.
    reference
        Centre on this condition of the new samples instead, which cancels a batch effect that they share.
    units
        What `expression` holds, if not what the fit's input did.
    """
    from unbraid.ica.preparation import prepare_like

    new = prepare_like(result.data, expression, samples=samples, reference=reference, units=units)
    mean, sd, residual_sd = regress_samples(result, new.values)
    # The regression takes the weights as known. The fit's own intervals also hold their uncertainty.
    fitted_margin = (result.activities.upper - result.activities.lower).median(axis=1).to_numpy(float) / 2
    margin = np.maximum(INTERVAL_REACH * sd, fitted_margin[:, None])
    observed = new.values.notna()
    membership = result.membership.to_numpy(np.float32)
    members_observed = membership.T @ observed.to_numpy(np.float32) / np.maximum(membership.sum(axis=0), 1)[:, None]
    modules = result.M.columns
    table = pd.DataFrame(
        {
            "sample": new.values.columns.repeat(len(modules)),
            "condition": new.conditions.to_numpy().repeat(len(modules)),
            "module": np.tile(modules, new.values.shape[1]),
            "activity": mean.T.ravel(),
            "lower": (mean - margin).T.ravel(),
            "upper": (mean + margin).T.ravel(),
            "members_observed": members_observed.T.ravel(),
        }
    )
    by_sample = pd.DataFrame(
        {
            "sample": new.values.columns,
            "genes_observed": observed.sum().to_numpy(),
            "misfit": residual_sd / _typical_residual_sd(result),
        }
    )
    return Projection(table, by_sample, _warnings(new, table, by_sample))


def unpooled_activities(result: Decomposition) -> pd.DataFrame:
    """Return activities in which no sample has borrowed from its replicates."""
    if not result.record.settings.get("pool_replicates"):
        return result.A
    return pd.DataFrame(regress_samples(result, result.X)[0], result.A.index, result.A.columns)


def regress_samples(result: Decomposition, values: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    """Regress each sample on all components and an offset.

    Returns the mean and sd of each module's activity, [modules, samples], and each sample's residual sd in units of
    its genes' noise.
    """
    noise_sd = result.gene_fit["total_sd"].to_numpy(float)[:, None]
    design = np.column_stack([result.components.weights.mean.to_numpy(float), np.ones(len(noise_sd))]) / noise_sd
    observed = values.notna().to_numpy()
    response = (values.to_numpy(float) - result.gene_fit[["offset"]].to_numpy(float)) / noise_sd

    # The prior is the spread of the fitted samples. A sample's offset is left nearly free.
    fitted = result.components.activities.mean.to_numpy(float)
    prior_mean = np.append(fitted.mean(axis=1), 0)[:, None]
    prior_variance = np.append(np.maximum(fitted.var(axis=1), _SMALLEST_VARIANCE), _OFFSET_VARIANCE)
    response = np.where(observed, response - design @ prior_mean, 0)
    shift, variance = _solve(design, response, observed, 1 / prior_variance)

    squares = np.sum((response - design @ shift) ** 2, axis=0, where=observed)
    residual_sd = np.sqrt(squares / np.maximum(observed.sum(axis=0) - design.shape[1], 1))
    rows = result.components.names.get_indexer(result.M.columns)
    return (prior_mean + shift)[rows], np.sqrt(variance[rows]) * np.maximum(residual_sd, 1), residual_sd


def _solve(
    design: Floats, response: Floats, observed: NDArray[np.bool_], prior_precision: Floats
) -> tuple[Floats, Floats]:
    """Return posterior means and variances, inverting once for each pattern of missing genes."""
    ever_observed = observed.any(axis=1)
    precision = design[ever_observed].T @ design[ever_observed] + np.diag(prior_precision)
    evidence = design.T @ response
    mean, variance = np.empty_like(evidence), np.empty_like(evidence)
    patterns, _ = pd.factorize(np.array([column.tobytes() for column in np.packbits(observed, axis=0).T], dtype=object))
    for pattern in range(patterns.max() + 1):
        columns = np.flatnonzero(patterns == pattern)
        gaps = design[ever_observed & ~observed[:, columns[0]]]
        covariance = np.linalg.inv(precision - gaps.T @ gaps)
        mean[:, columns] = covariance @ evidence[:, columns]
        variance[:, columns] = np.diag(covariance)[:, None]
    return mean, variance


def _typical_residual_sd(result: Decomposition) -> float:
    return float(np.sqrt(np.mean((result.gene_fit["noise_sd"] / result.gene_fit["total_sd"]) ** 2)))


def _warnings(new: Compendium, table: pd.DataFrame, by_sample: pd.DataFrame) -> tuple[str, ...]:
    warnings = list(new.warnings)
    if len(unseen := table.loc[table["members_observed"] < 0.5, "module"].unique()):
        warnings.append(f"Most genes of {listing(unseen)} are missing in some samples; mind the wide intervals.")
    if len(unlike := by_sample.loc[by_sample["misfit"] > _POOR_FIT, "sample"]):
        warnings.append(
            f"The modules describe {listing(unlike)} poorly: the residuals are over {_POOR_FIT:g} times the fit's. "
            "They may hold responses that the fit never saw. Otherwise check --units, or centre on a control of "
            "their own batch with --reference."
        )
    return tuple(warnings)
