"""How much activities vary between replicates, learned from all the conditions of a compendium.

Each condition has its own variance for each module, drawn from a scaled inverse chi-square distribution (Smyth 2004).
Each module has its own scale, and its own degrees of freedom: some are quiet in most conditions and erratic in a few.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Floats = NDArray[np.float64]

_CANDIDATE_FREEDOMS = np.geomspace(1, 64, 13)
_ITERATIONS = 30
_SMALLEST_VARIANCE = 1e-12


@dataclass(frozen=True)
class ReplicateNoise:
    """Each module's typical variance between replicates, and how many degrees of freedom it is worth."""

    variance: Floats
    freedom: Floats


def replicate_squares(activities: pd.DataFrame, conditions: pd.Series) -> tuple[Floats, Floats]:
    """Return squared deviations from the condition's mean, [replicated conditions, modules], and their freedom."""
    by_sample = activities[conditions.index].T.astype(float)
    deviations = by_sample - by_sample.groupby(conditions).transform("mean")
    squares = (deviations**2).groupby(conditions).sum()
    freedom = conditions.value_counts()[squares.index].to_numpy(float) - 1
    return squares.to_numpy()[freedom > 0], freedom[freedom > 0]


def fit_replicate_noise(squares: Floats, freedom: Floats) -> ReplicateNoise:
    """Fit each module's distribution of variances."""
    if len(freedom) == 0:
        return ReplicateNoise(np.zeros(squares.shape[1]), np.zeros(squares.shape[1]))
    own = freedom[:, None]
    candidates = _CANDIDATE_FREEDOMS[:, None, None]
    likelihood = _log_likelihood(squares, own, candidates, _fit_scale(squares, own, candidates))
    # Averaging the reciprocal leans to heavy tails, which is the safe side.
    prior = 1 / (1 / _CANDIDATE_FREEDOMS @ _candidate_posterior(likelihood))
    # The scale is itself estimated, from this much Fisher information, so it is worth less than `prior`.
    scale_freedom = np.sum(own * prior / (own + prior + 2), axis=0)
    return ReplicateNoise(_fit_scale(squares, own, prior)[0], 1 / (1 / prior + 1 / scale_freedom))


def _candidate_posterior(log_likelihood: Floats) -> Floats:
    """Weigh [candidates, modules] by how common each candidate is among all the modules."""
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=0))
    counts = np.ones((len(likelihood), 1))
    for _ in range(_ITERATIONS):
        posterior: Floats = likelihood * counts / np.sum(likelihood * counts, axis=0)
        counts = posterior.sum(axis=1, keepdims=True) + 1 / len(likelihood)
    return posterior


def _fit_scale(squares: Floats, own: Floats, prior: Floats) -> Floats:
    """Return the maximum-likelihood scale, [..., 1, modules], for each set of prior degrees of freedom."""
    scale: Floats = np.maximum(squares.sum(axis=0) / own.sum(), _SMALLEST_VARIANCE)
    for _ in range(_ITERATIONS):
        weights = (prior + own) / (prior + squares / scale)
        scale = np.maximum(np.sum(weights * squares, axis=-2, keepdims=True) / own.sum(), _SMALLEST_VARIANCE)
    return scale


def _log_likelihood(squares: Floats, own: Floats, prior: Floats, scale: Floats) -> Floats:
    from scipy.special import betaln

    spread = prior * scale
    terms = -betaln(own / 2, prior / 2) - own / 2 * np.log(spread) - (own + prior) / 2 * np.log1p(squares / spread)
    return np.asarray(terms.sum(axis=-2))
