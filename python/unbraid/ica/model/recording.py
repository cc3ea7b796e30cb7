"""What is kept of the sweeps after warm-up: running moments, short traces and thinned draws."""

from collections import defaultdict

import numpy as np

from unbraid._core import ica
from unbraid.ica.model.posterior import Arrays, Floats
from unbraid.ica.model.warmup import AdaptiveChain

# A weight matters when it is above this share of the mean of its component's largest few.
RELEVANT_SHARE, LARGEST_FEW = 0.3, 3


def record(chain: AdaptiveChain, sums: Arrays, until: int, threads: int) -> tuple[Arrays, Arrays]:
    """Run up to sweep `until`. Return the updated `sums`, and the new traces and draws.

    Each draw's activities are restored to the table's coordinates and scaled to a root mean square of 1. The sampler
    keeps the moments of the weights on its own scale; the trace `stretch` converts them.
    """
    sampler, problem = chain.sampler, chain.problem
    if sampler.sweeps == problem.settings.warmup:
        sampler.start_summary(_thresholds(chain))
    kept = defaultdict(list)
    while sampler.sweeps < until:
        traces = chain.sweep(threads)
        activities: Floats = sampler["activities"]
        if not problem.settings.constrained_activities:
            activities -= traces["activity_centre"][:, None]
        activities = chain.background.restore(activities)
        size = np.sqrt(np.mean(activities**2, axis=1))
        activities /= size[:, None]
        precise = activities.astype(np.float64)
        noise = sampler["noise_variance"]
        terms: Arrays = {"activity_sum": precise, "activity_squares": precise**2, "noise_sum": noise}
        sums = {name: sums.get(name, np.float64(0)) + term for name, term in terms.items()}

        stretch = size / traces["activity_scale"]
        kept["stretch"].append(stretch)
        kept["strength"].append(traces["strength"] * stretch)
        kept["peak_activity"].append(np.abs(activities).max(axis=1))
        kept["tau"].append(traces["tau"] * size)
        kept["noise_sd"].append(np.sqrt(traces["residual_variance"]))
        if (problem.settings.sweeps - sampler.sweeps) % problem.thinning == 0:
            kept["weights"].append(ica.to_half((sampler["weights"] * size).T).T)
            kept["activities"].append(activities)
    return sums, {name: np.stack(values) for name, values in kept.items()}


def relevance_threshold(weights: Floats) -> Floats:
    """The size above which a weight matters, for each column."""
    threshold: Floats = RELEVANT_SHARE * np.sort(np.abs(weights), axis=0)[-LARGEST_FEW:].mean(axis=0)
    return threshold


def _thresholds(chain: AdaptiveChain) -> Floats:
    activities = chain.sampler["activities"]
    size = np.sqrt(np.mean(activities**2, axis=1)) if chain.problem.settings.basic else activities.std(axis=1)
    return np.atleast_2d(relevance_threshold(chain.sampler["weights"] * size))
