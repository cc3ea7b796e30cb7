"""Where a chain, or a component that joins it, begins."""

import numpy as np

from unbraid.ica.model.evidence import robust_sd
from unbraid.ica.model.fastica import fast_ica, nearest_orthogonal
from unbraid.ica.model.posterior import Arrays, Floats
from unbraid.ica.model.problem import Problem

FASTICA_ITERATIONS = 60
# Where tau starts, in standard errors of a weight.
START_TAU = 0.15
# A chain starts with the weights that are this many robust standard deviations out, and zeros for the rest.
OUTLYING = 3.5


def starting_factors(problem: Problem, rng: np.random.Generator) -> tuple[Floats, Floats]:
    samples = problem.values.shape[1]
    sources = fast_ica(problem.white, FASTICA_ITERATIONS, rng)
    damping = problem.rough_variance[:, None] ** 0.25
    activities: Floats = (sources / damping).T @ problem.values / len(sources)
    sizes = np.sqrt(np.mean(activities**2, axis=1))
    weights, activities = sources * damping * sizes, activities / sizes[:, None]
    if problem.settings.orthogonal:
        activities = nearest_orthogonal(activities.T).T * samples**0.5
        weights = problem.values @ activities.T / samples
    weights, activities = meet_positivity(weights, activities, problem.settings.positive)
    if problem.settings.weights == "horseshoe":
        # FastICA's small weights are background and noise. Left in, they would swell the modules for good.
        weights = np.where(np.abs(weights) > OUTLYING * robust_sd(weights.T), weights, 0)
    return weights, activities


def sparse_scales(problem: Problem, weights: Floats) -> Arrays:
    """Horseshoe scales that leave the nonzero weights free and hold the rest near zero."""
    tau = np.asarray(START_TAU * problem.weight_error)
    shape, scale = problem.slab
    slab_variance = np.maximum(np.max(weights**2, axis=0), scale / shape)
    return {"tau": tau, "slab_variance": slab_variance, "local_precision": 1 / (weights**2 + tau**2)}


def meet_positivity(weights: Floats, activities: Floats, positive: str | None) -> tuple[Floats, Floats]:
    """Turn each component so that the positive factor's long tail points up, and cut off what is still negative."""
    if positive is None:
        return weights, activities
    skew = ((weights if positive == "weights" else activities.T).astype(np.float64) ** 3).sum(axis=0)
    signs = np.where(skew < 0, -1, 1).astype(np.float32)
    weights, activities = weights * signs, activities * signs[:, None]
    return (weights.clip(0), activities) if positive == "weights" else (weights, activities.clip(0))
