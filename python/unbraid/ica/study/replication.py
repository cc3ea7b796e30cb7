"""Whether biological replicates have the same activity profile."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbraid.errors import InputError
from unbraid.ica.study.projection import unpooled_activities

if TYPE_CHECKING:
    from unbraid.ica.decomposition import Decomposition

_TIMES_TYPICAL = 2.5
_GOOD_CORRELATION = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Replicates:
    """The agreement within each condition that has replicates.

    Attributes
    ----------
    table
        One row per condition, the worst first: `condition`, `replicates`; for its two most distant replicates their
        `correlation`, their `distance` as a multiple of the median condition's, and the `module` that differs most;
        `disagrees`; the `sample` furthest from its replicates, and the `nearest_condition` to that sample, which
        points to swapped labels when it is another.
    profiles
        The unpooled activities: `condition`, `sample`, `module`, `activity`.
    """

    table: pd.DataFrame
    profiles: pd.DataFrame

    @property
    def disagreeing(self) -> list[str]:
        """The conditions whose replicates disagree."""
        return list(self.table.loc[self.table["disagrees"], "condition"])

    def __repr__(self) -> str:
        return f"<Replicates: {len(self.table):,} conditions, {len(self.disagreeing):,} disagree>"


def replicates(result: Decomposition) -> Replicates:
    """Measure how well the replicates of each condition agree, and name the conditions where they do not.

    Profiles are compared by the change in expression that they stand for, so a large module counts more. Replicates
    disagree when they correlate below 0.9 and are far apart: 2.5 times the median condition's distance, or as far as
    samples of different conditions typically are. Correlation alone would condemn every condition with weak activities.
    Activities are unpooled, even if the fit pooled them.
    """
    conditions = result.data.conditions
    replicated = conditions[conditions.duplicated(keep=False)]
    if replicated.empty:
        raise InputError(
            "No condition of this fit has replicates. Fit with --samples and a table whose `condition` column "
            "is equal for replicates."
        )
    if result.M.shape[1] < 2:
        raise InputError(f"An activity profile needs two modules or more, and this fit has {result.M.shape[1]}.")
    activities = unpooled_activities(result).astype(float)
    profiles = activities[replicated.index].rename_axis(index="module", columns=None).reset_index()
    profiles = profiles.melt("module", var_name="sample", value_name="activity")
    profiles["condition"] = replicated[profiles["sample"]].to_numpy()
    effects = activities.mul(np.linalg.norm(result.M, axis=0), axis=0)
    return Replicates(_agreement(effects, conditions), profiles[["condition", "sample", "module", "activity"]])


def _agreement(effects: pd.DataFrame, conditions: pd.Series) -> pd.DataFrame:
    from scipy.spatial.distance import pdist, squareform

    distances = squareform(pdist(effects.T))
    codes, names = pd.factorize(conditions)
    table = pd.DataFrame(
        _describe(effects, conditions, distances, np.flatnonzero(codes == code))
        for code in np.flatnonzero(np.bincount(codes) > 1)
    )
    typical = max(table["distance"].median(), np.finfo(float).eps)
    between = np.median(distances[codes[:, None] != codes]) if len(names) > 1 else np.inf
    far = table["distance"] > min(_TIMES_TYPICAL * typical, between)
    table.insert(2, "disagrees", far & (table["correlation"] < _GOOD_CORRELATION))
    table["distance"] /= typical
    return table.sort_values(["disagrees", "distance"], ascending=False, kind="stable", ignore_index=True)


def _describe(
    effects: pd.DataFrame, conditions: pd.Series, distances: NDArray[np.float64], own: NDArray[np.intp]
) -> dict[str, object]:
    within = distances[np.ix_(own, own)]
    first, second = (effects.iloc[:, own[side]] for side in np.unravel_index(within.argmax(), within.shape))
    to_all = distances[own]
    to_all[np.arange(len(own)), own] = np.inf
    # Two replicates are equally far from each other; then the stray is the one that lies closer to another sample.
    stray = np.lexsort((to_all.min(axis=1), -within.sum(axis=1)))[0]
    return {
        "condition": conditions.iloc[own[0]],
        "replicates": len(own),
        "correlation": first.corr(second),
        "distance": within.max(),
        "module": (first - second).abs().idxmax(),
        "sample": effects.columns[own[stray]],
        "nearest_condition": conditions.iloc[to_all[stray].argmin()],
    }
