"""Turn finished chains into one posterior."""

import numpy as np

from unbraid.ica.model.cautions import cautions
from unbraid.ica.model.chain_run import ChainRun
from unbraid.ica.model.consensus import SAME_ABOVE
from unbraid.ica.model.evidence import has_outliers, log_odds_over_chance, share_beyond_one_sample
from unbraid.ica.model.pooling import Moments, PooledChains
from unbraid.ica.model.posterior import BACKGROUND, INTERVAL_REACH, MODULE, SINGLE_GENE, Flags, Floats, Posterior
from unbraid.ica.model.problem import Problem
from unbraid.ica.model.remainder import Remainder, mean_activities

_KINDS = np.array([MODULE, SINGLE_GENE, BACKGROUND])


def summarise(problem: Problem, runs: list[ChainRun]) -> Posterior:
    """Keep the components that recur and beat chance, and describe what they leave."""
    settings = problem.settings
    floor = float(np.mean([run.state["floor"][0] for run in runs]))
    noise = (np.mean([run.sums["noise_sum"] for run in runs], axis=0) / settings.draws).astype(np.float32)
    pooled, modules_per_chain = _consensus(problem, runs, noise)

    weights, activities = pooled.weights(), pooled.activities()
    rest = Remainder.of(problem, weights.mean, activities.mean, noise + floor)
    weights = weights.plus(rest.diffuse).beside(rest.background_weights)
    activities = activities.beside(rest.background_activities)
    shift: Floats = np.zeros(weights.mean.shape[1], np.float32)
    if not settings.basic and not settings.constrained_activities:
        shift = mean_activities(problem.gene_means, weights.mean, noise + floor)
    activities = Moments(activities.mean + shift, activities.variance)

    def with_background(values: Floats | Flags, fill: float) -> Floats:
        padding = [(0, 0)] * (values.ndim - 1) + [(0, len(shift) - values.shape[-1])]
        return np.pad(values, padding, constant_values=fill)

    rank = with_background(np.where(pooled.sizes > 1, 0.0, 1.0), 2).astype(np.intp)
    explained = _explained_variance(problem, weights.mean, activities.mean)
    order = np.lexsort((-explained, rank))
    modules = order[rank[order] == 0]
    weights_lower, weights_upper = _interval(weights, (rank < 2) & (settings.positive == "weights"))
    activities_lower, activities_upper = _interval(activities, (rank < 2) & (settings.positive == "activities"))
    rhat, ess = pooled.convergence()
    recurrence = np.append(pooled.reproducibility, _background_recurrence(rest.background_activities.mean, runs))

    return Posterior(
        kind=_KINDS[rank[order]],
        weights=weights.mean[:, order],
        weights_lower=weights_lower[:, order],
        weights_upper=weights_upper[:, order],
        probability=with_background(pooled.probability, 0)[:, order],
        members=with_background(pooled.members, 0)[:, order].astype(bool),
        activities=activities.mean.T[order],
        activities_lower=activities_lower.T[order],
        activities_upper=activities_upper.T[order],
        threshold=with_background(pooled.threshold(), np.nan)[order],
        explained_variance=explained[order],
        reproducibility=recurrence[order],
        rhat=with_background(rhat, np.nan)[order],
        ess=with_background(ess, np.nan)[order],
        noise_variance=noise + floor,
        floor=floor,
        gene_offsets=problem.gene_means + rest.gene_offsets - weights.mean @ shift,
        sample_offsets=rest.sample_offsets,
        tau=np.stack([_sorted_tau(run, problem.ceiling) for run in runs]),
        draws=pooled.select(modules).draws(rest.diffuse.mean[:, modules], shift[modules]),
        warnings=tuple(cautions(problem, rhat[modules], modules_per_chain)),
        prior_multiplier=with_background(pooled.prior_multiplier(), 1)[:, order] if problem.prior else None,
    )


def _consensus(problem: Problem, runs: list[ChainRun], noise: Floats) -> tuple[PooledChains, float]:
    """Return the components to report, and how many modules a chain found on average, recurring or not."""
    pooled = PooledChains.of(runs, problem.settings)
    # All chains see the same noise, so a chance correlation between a few genes recurs like a real one.
    activities = pooled.activities().mean.T
    weights = pooled.weights().mean * np.sqrt(share_beyond_one_sample(activities))
    free_samples = problem.values.shape[1] - 2  # a correlation costs two degrees of freedom
    odds = log_odds_over_chance(weights, noise, problem.observed, free_samples)
    module = (pooled.sizes > 1) & (odds > 0)
    single_gene = (pooled.sizes == 1) & has_outliers(activities)
    recurs = pooled.alignment.found.sum(axis=0) >= max(len(runs) / 2, min(len(runs), 2))
    return pooled.select(recurs & (module | single_gene)), float(pooled.reproducibility[module].sum())


def _interval(moments: Moments, positive: Flags) -> tuple[Floats, Floats]:
    reach = INTERVAL_REACH * np.sqrt(moments.variance)
    lower = moments.mean - reach
    return np.where(positive, np.maximum(lower, 0), lower), moments.mean + reach


def _explained_variance(problem: Problem, weights: Floats, activities: Floats) -> Floats:
    """Each component's sum of squares over the table's, both about the gene means if the model has offsets."""
    square = np.mean(activities**2, axis=0) if problem.settings.basic else activities.var(axis=0)
    observed = problem.values.size - len(problem.missing[0])
    table_square = np.einsum("ij,ij->", problem.values, problem.values, dtype=np.float64) / observed
    share: Floats = np.mean(weights**2, axis=0) * square / table_square
    return share


def _background_recurrence(activities: Floats, runs: list[ChainRun]) -> Floats:
    """The share of chains whose own background spans each of `activities[sample, axis]`."""
    spanned = []
    for run in runs:
        own = np.hstack([run.state["axes"], run.state["activities"][run.state["dense"] > 0].T])
        inside = np.linalg.norm(np.linalg.qr(own)[0].T @ activities, axis=0) / np.linalg.norm(activities, axis=0)
        spanned.append(inside > SAME_ABOVE)
    share: Floats = np.mean(spanned, axis=0)
    return share


def _sorted_tau(run: ChainRun, ceiling: int) -> Floats:
    tau = np.sort(run.kept["tau"].mean(axis=0))[::-1]
    return np.pad(tau, (0, ceiling - len(tau)))
