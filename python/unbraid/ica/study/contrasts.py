"""Differential activity between two conditions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from unbraid.checks import require_share
from unbraid.errors import InputError
from unbraid.ica.compendium import condition_labels, samples_of_condition
from unbraid.ica.model.posterior import INTERVAL_MASS
from unbraid.ica.study import defaults
from unbraid.ica.study.projection import unpooled_activities
from unbraid.ica.study.replicate_noise import fit_replicate_noise, replicate_squares
from unbraid.ica.study.significance import benjamini_hochberg

if TYPE_CHECKING:
    from unbraid.ica.decomposition import Decomposition

# Replicates of a condition that drives a module hard differ by a share of that response, which the conditions where
# the module rests cannot show.
_RESPONSE_VARIATION = 0.1


def contrast(
    result: Decomposition,
    baseline: str | Sequence[str],
    treatment: str | Sequence[str],
    *,
    fdr: float = defaults.FDR,
    min_change: float = 0.0,
) -> pd.DataFrame:
    """Test which modules change their activity from one condition to another.

    This is a moderated t-test: the variation between the two conditions' own replicates is combined with what the
    module shows between the replicates of all other conditions. So one sample a side is enough.

    Parameters
    ----------
    result
        A fit whose sample table marks replicates.
    baseline, treatment
        A condition (`project:condition`, `project__condition`, or a unique `condition`), a sample, or several
        of these, in a list or joined by commas, whose samples then count as replicates.
    fdr
        The false discovery rate at which a module is called `significant`.
    min_change
        Test whether the change exceeds this size, in place of zero. Activities have a standard deviation near 1.

    Returns
    -------
    pandas.DataFrame
        One row per module, by rising p-value: `module`, the mean activities `baseline` and `treatment`, their
        `difference` with its 90% interval `lower` to `upper`, `p_value`, `q_value` and `significant`.
    """
    require_share("fdr", fdr)
    if not min_change >= 0:
        raise InputError(f"min_change is {min_change}; give a size of 0 or more, whichever the direction.")
    samples = result.data.samples
    before, after = _select(samples, baseline), _select(samples, treatment)
    if len(shared := before.intersection(after)):
        raise InputError(f"Sample {shared[0]!r} is on both sides of the contrast. Choose two that share no sample.")
    table = _moderated_test(unpooled_activities(result), condition_labels(samples), before, after, min_change)
    table["q_value"] = benjamini_hochberg(table["p_value"].to_numpy(), len(table))
    table["significant"] = table["q_value"] <= fdr
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def _select(samples: pd.DataFrame, names: str | Sequence[str]) -> pd.Index:
    if isinstance(names, str):
        known = {*samples.index, *condition_labels(samples), *samples.get("condition", ())}
        names = [names] if names in known else [name.strip() for name in names.split(",")]
    if len(names) == 0:
        raise InputError("One side of the contrast is empty. Name a condition or a sample.")
    return pd.Index([sample for name in names for sample in samples_of_condition(samples, name)]).unique()


def _moderated_test(
    activities: pd.DataFrame, conditions: pd.Series, before: pd.Index, after: pd.Index, min_change: float
) -> pd.DataFrame:
    from scipy.special import stdtr, stdtrit

    sides = pd.concat([pd.Series("baseline", before), pd.Series("treatment", after)])
    own_squares, own_freedom = replicate_squares(activities, sides)
    typical = fit_replicate_noise(*replicate_squares(activities, conditions.drop(sides.index)))
    freedom = typical.freedom + own_freedom.sum()
    if (freedom == 0).any():
        raise InputError(
            "No condition has replicates, so a change cannot be told from chance. Fit with --samples and a table "
            "whose `condition` column is equal for replicates, or name several samples on one side."
        )
    means = [activities[side].to_numpy(float).mean(axis=1) for side in (before, after)]
    responses = np.array(means) - np.median(activities, axis=1)
    expected = typical.variance + np.mean((_RESPONSE_VARIATION * responses) ** 2, axis=0)
    variance = (typical.freedom * expected + own_squares.sum(axis=0)) / freedom
    error = np.sqrt(variance * (1 / len(before) + 1 / len(after)))
    difference = means[1] - means[0]
    margin = stdtrit(freedom, (1 + INTERVAL_MASS) / 2) * error
    return pd.DataFrame(
        {
            "module": activities.index,
            "baseline": means[0],
            "treatment": means[1],
            "difference": difference,
            "lower": difference - margin,
            "upper": difference + margin,
            "p_value": sum(stdtr(freedom, (null - np.abs(difference)) / error) for null in (min_change, -min_change)),
        }
    )
