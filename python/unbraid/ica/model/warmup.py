"""A chain during warm-up, when it also learns the background and the floor, and drops and adds components.

All of that stops before the draws begin, so they come from one fixed model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unbraid._core import ica
from unbraid.executor import stop_if_abandoned
from unbraid.ica.model.background import Background
from unbraid.ica.model.evidence import has_outliers, log_odds_over_chance
from unbraid.ica.model.posterior import Arrays, Flags, Floats
from unbraid.ica.model.problem import Problem
from unbraid.ica.model.proposals import propose_components
from unbraid.ica.model.starting_point import meet_positivity, sparse_scales, starting_factors

# Warm-up is cut into equal stages. The last ones add nothing, so that the chain settles before the draws.
STAGES = 20
SEEDING_STAGES = {2, 4, 6, 8, 10, 12}
WEEDING_STAGES = {2, 6, 10}

# The floor is this many times the median noise variance, times the background's share of the residual.
FLOOR_FACTOR = 0.65

# A component is empty when no weight is this many standard errors from zero.
EMPTY_BELOW = 4.0
# Or when its log odds over chance are below this. One draw is noisy, so the final bar, 0, would be too high.
HOPELESS_ODDS = -8.0

DUPLICATE_ABOVE = 0.75  # the cosine between two components' weights

# A component is dense when its weight is spread over this share of the genes, and over this many. For normal weights
# the share is 1/3.
DENSE_SHARE, DENSE_GENES = 1 / 4, 50


@dataclass
class AdaptiveChain:
    """A sampler, and the background that it sees the table through."""

    problem: Problem
    number: int
    sampler: ica.Chain
    background: Background
    filled: Floats  # the fit at each missing value, which stands in for it when `background` mixes the samples

    @classmethod
    def start(cls, problem: Problem, number: int) -> Self:
        """Begin at this chain's own FastICA solution."""
        background = Background.none(problem.values.shape[1])
        filled = np.zeros(len(problem.missing[0]), np.float32)
        weights, activities = starting_factors(problem, problem.random(number, 0))
        sampler = problem.sampler(number, _seen_data(problem, background, filled), weights, activities)
        if problem.settings.weights == "normal":
            sampler["dense"] = 1
        else:
            sampler.restore(sparse_scales(problem, weights))
        chain = cls(problem, number, sampler, background, filled)
        if not problem.settings.basic:
            sampler["noise_variance"] = problem.rough_variance
            sampler["floor"] = problem.rough_noise**2
            chain._learn_misfit()
        return chain

    @classmethod
    def from_state(cls, problem: Problem, number: int, state: Arrays) -> Self:
        kernel = dict(state)
        background, filled = Background(kernel.pop("axes"), kernel.pop("inflation")), kernel.pop("filled")
        data = _seen_data(problem, background, filled)
        sampler = problem.sampler(number, data, kernel["weights"], kernel["activities"])
        sampler.restore(kernel)
        return cls(problem, number, sampler, background, filled)

    def state(self) -> Arrays:
        return self.sampler.state() | vars(self.background) | {"filled": self.filled}

    def sweep(self, threads: int) -> Arrays:
        """Run one sweep, and return its traces."""
        stop_if_abandoned()
        return {name: trace[0] for name, trace in self.sampler.run(1, threads).items()}

    def warm_up(self, until: int, threads: int) -> None:
        """Run up to sweep `until`. Stages end at fixed sweeps, so the result does not depend on where calls end."""
        warmup = self.problem.settings.warmup
        while self.sampler.sweeps < until:
            self.sweep(threads)
            done = self.sampler.sweeps
            ended = range((done - 1) * STAGES // warmup + 1, done * STAGES // warmup + 1)
            if ended:
                self._adapt(set(ended))

    def _adapt(self, ended: set[int]) -> None:
        settings = self.problem.settings
        self._drop_empty()
        if STAGES in ended:
            return
        self._drop_duplicates()
        if ended & WEEDING_STAGES:
            self._drop_chance()
        if not settings.basic:
            self._mark_dense()
            self._learn_misfit()
        if ended & SEEDING_STAGES and not settings.orthogonal:
            self._add_components()
        if self.problem.prior:
            self.problem.prior.update(self.sampler)

    def _variance(self) -> Floats:
        return self.sampler["noise_variance"] + self.sampler["floor"]

    def _fitted(self) -> Floats:
        fitted: Floats = self.sampler["weights"] @ self.sampler["activities"]
        if not self.problem.settings.basic:
            fitted += self.sampler["gene_offsets"][:, None]
            fitted += self.sampler["sample_offsets"]
        return fitted

    def _scaled_weights(self) -> Floats:
        return self.sampler["weights"] / np.sqrt(self._variance())[:, None]

    def _keep(self, wanted: Flags) -> None:
        """One component always stays, even an empty one, so that no later step has to allow for none."""
        self.sampler.keep(np.flatnonzero(wanted) if wanted.any() else [0])

    def _drop_empty(self) -> None:
        activities = self.sampler["activities"]
        if not self.problem.settings.basic:
            activities -= activities.mean(axis=1, keepdims=True)
        largest = np.abs(self._scaled_weights()).max(axis=0) * np.linalg.norm(activities, axis=1)
        self._keep(largest >= EMPTY_BELOW)

    def _drop_duplicates(self) -> None:
        """Two components on the same genes share one activity between them. The stronger takes it over in a sweep."""
        weights = self._scaled_weights()
        norms = np.linalg.norm(weights, axis=0)
        order = np.argsort(-norms * self.sampler["activities"].std(axis=1), kind="stable")
        unit = (weights / norms)[:, order]
        like_a_stronger = np.triu(np.abs(unit.T @ unit) > DUPLICATE_ABOVE, 1).any(axis=0)
        self._keep(~like_a_stronger[np.argsort(order)])

    def _drop_chance(self) -> None:
        """Drop components that only re-express the noise of a gene or two, which the sampler is slow to give up."""
        if self.problem.settings.weights == "normal":
            return
        activities = self.sampler["activities"]
        weights = self.sampler["weights"] * activities.std(axis=1)
        odds = log_odds_over_chance(weights, self.sampler["noise_variance"], self.problem.observed, activities.shape[1])
        self._keep((odds > HOPELESS_ODDS) | has_outliers(activities))

    def _mark_dense(self) -> None:
        if self.problem.settings.weights == "normal":
            return
        squares = np.square(self._scaled_weights(), dtype=np.float64)
        spread_over = squares.sum(axis=0) ** 2 / np.square(squares).sum(axis=0)
        self.sampler["dense"] = spread_over > max(DENSE_SHARE * len(squares), DENSE_GENES)

    def _learn_misfit(self) -> None:
        """Learn the background from the residual, and the floor from how much of the residual is background."""
        problem, sampler = self.problem, self.sampler
        fitted = self.background.restore(self._fitted())
        fitted_missing = fitted[problem.missing]
        residual = np.subtract(problem.values, fitted, out=fitted)
        self.background.fill(residual, problem.missing)
        self.filled = fitted_missing + residual[problem.missing]
        learned = Background.learn(residual, self._variance())
        # Mixing the samples would break a constraint on the activities.
        if not problem.settings.constrained_activities:
            for name in ("activities", "sample_offsets"):
                sampler[name] = learned.shrink(self.background.restore(sampler[name]))
            self.background = learned
            sampler["data"] = _shrunk_data(problem, learned, self.filled)
        sampler["floor"] = FLOOR_FACTOR * learned.share * np.median(sampler["noise_variance"])

    def _add_components(self) -> None:
        problem, old = self.problem, self.sampler
        if old.components == problem.ceiling:
            return
        residual = old["data"] - self._fitted()
        residual[problem.missing] = 0
        rng = problem.random(self.number, old.sweeps)
        proposed = propose_components(residual, problem.ceiling - old.components, rng)
        weights, activities = meet_positivity(*proposed, problem.settings.positive)
        if len(activities):
            fresh = problem.sampler(self.number, problem.values, weights, activities)
            fresh.restore(sparse_scales(problem, weights))
            self.sampler = self.from_state(problem, self.number, _joined(self.state(), fresh.state())).sampler


_COMPONENT_AXIS = {
    **dict.fromkeys(("weights", "local_precision", "prior_scale", "prior_sign_odds"), 1),
    **dict.fromkeys(("activities", "activity_precision", "group_means", "replicate_variance"), 0),
    **dict.fromkeys(("tau", "tau0", "slab_variance", "dense"), 0),
}


def _joined(state: Arrays, extra: Arrays) -> Arrays:
    """Append the components of one sampler's state to another's."""
    return state | {
        name: np.concatenate([state[name], extra[name]], axis)
        for name, axis in _COMPONENT_AXIS.items()
        if name in state
    }


def _shrunk_data(problem: Problem, background: Background, filled: Floats) -> Floats:
    data = problem.values.copy()
    data[problem.missing] = filled
    return background.shrink(data)


def _seen_data(problem: Problem, background: Background, filled: Floats) -> Floats:
    """What a new sampler is given, where NaN tells it which values to draw."""
    data = _shrunk_data(problem, background, filled)
    data[problem.missing] = np.nan
    return data
