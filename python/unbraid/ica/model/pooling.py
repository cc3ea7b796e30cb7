"""Pool the chains' moments, traces and draws, component by component."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unbraid.ica.model.chain_run import ChainRun
from unbraid.ica.model.consensus import Alignment, align
from unbraid.ica.model.diagnostics import bulk_ess, rhat
from unbraid.ica.model.posterior import Draws, Flags, Floats, Indices
from unbraid.ica.model.settings import Settings

MEMBER_PROBABILITY = 0.5
TRACES = ("strength", "peak_activity")


@dataclass(frozen=True)
class Moments:
    mean: Floats
    variance: Floats

    def plus(self, independent: Moments) -> Moments:
        return Moments(self.mean + independent.mean, self.variance + independent.variance)

    def beside(self, other: Moments) -> Moments:
        return Moments(np.hstack([self.mean, other.mean]), np.hstack([self.variance, other.variance]))


@dataclass(frozen=True)
class PooledChains:
    """The chains seen through one alignment. Components are on the last axis of everything here."""

    runs: list[ChainRun]
    alignment: Alignment

    @classmethod
    def of(cls, runs: list[ChainRun], settings: Settings) -> PooledChains:
        # Dense components mix freely with one another, so they cannot be matched; the background is found afresh.
        sparse = [(run.state["dense"] == 0) | (settings.weights == "normal") for run in runs]
        weights = [_weights(run).mean * wanted for run, wanted in zip(runs, sparse, strict=True)]
        return cls(runs, align(weights, may_flip=settings.positive is None))

    def select(self, components: Indices | Flags) -> PooledChains:
        return PooledChains(self.runs, self.alignment.select(components))

    @property
    def reproducibility(self) -> Floats:
        share: Floats = self.alignment.found.mean(axis=0)
        return share

    @cached_property
    def probability(self) -> Floats:
        shares = [run.state["exceedances"][0] / np.float32(run.state["recorded"]) for run in self.runs]
        return self.alignment.average(shares, signed=False)

    @property
    def members(self) -> Flags:
        return self.probability >= MEMBER_PROBABILITY

    @property
    def sizes(self) -> Indices:
        sizes: Indices = self.members.sum(axis=0)
        return sizes

    def threshold(self) -> Floats:
        return self.alignment.average([run.state["thresholds"][0] * _stretch(run) for run in self.runs], signed=False)

    def prior_multiplier(self) -> Floats:
        """The lower median over the chains, so that one chain's choice of regulon does not decide."""
        scales = np.sort(self._by_chain([run.state["prior_scale"] for run in self.runs], signed=False), axis=0)
        middle = (self.alignment.found.sum(axis=0) - 1) // 2
        return scales[middle, :, np.arange(len(middle))].T

    def weights(self) -> Moments:
        return self._pool([_weights(run) for run in self.runs])

    def activities(self) -> Moments:
        return self._pool([_activities(run) for run in self.runs])

    def convergence(self) -> tuple[Floats, Floats]:
        """Each component's worst R-hat and ESS over its traces, among the chains that found it."""
        found = self.alignment.found
        traces = [self._by_chain([run.kept[name] for run in self.runs], signed=False) for name in TRACES]
        own = [[trace[found[:, k], :, k] for trace in traces] for k in range(found.shape[1])]
        return (
            np.array([np.max([rhat(trace) for trace in both]) for both in own]),
            np.array([np.min([bulk_ess(trace) for trace in both]) for both in own]),
        )

    def draws(self, diffuse: Floats, shift: Floats) -> Draws:
        """Return the draws, with `diffuse[gene, component]` added to weights and `shift[component]` to activities."""
        component, gene = np.nonzero(self.members.T)
        columns, signs = self.alignment.columns[:, component], self.alignment.signs[:, component]
        member_weights = [
            run.kept["weights"][:, gene, columns[chain]] * np.where(signs[chain] == 0, np.nan, signs[chain])
            for chain, run in enumerate(self.runs)
        ]
        activities = self._by_chain([run.kept["activities"].transpose(0, 2, 1) for run in self.runs]) + shift
        return Draws(
            member_weights=np.stack(member_weights) + diffuse[gene, component],
            activities=activities.transpose(0, 1, 3, 2),
            traces={name: self._by_chain([run.kept[name] for run in self.runs], signed=False) for name in TRACES},
            noise_sd=np.stack([run.kept["noise_sd"] for run in self.runs]),
        )

    def _pool(self, by_chain: list[Moments]) -> Moments:
        """The moments of all the chains' draws together, so disagreement between chains widens the intervals."""
        mean = self.alignment.average([own.mean for own in by_chain])
        square = self.alignment.average([own.variance + own.mean**2 for own in by_chain], signed=False)
        within = self.alignment.average([own.variance for own in by_chain], signed=False)
        return Moments(mean, np.maximum(square - mean**2, within))

    def _by_chain(self, values: list[Floats], signed: bool = True) -> Floats:
        """Stack the chains' values, with NaN where a chain lacks a component."""
        aligned = [self.alignment.gather(chain, own, signed) for chain, own in enumerate(values)]
        return np.stack(
            [np.where(found, own, np.nan) for found, own in zip(self.alignment.found, aligned, strict=True)]
        )


def _stretch(run: ChainRun) -> Floats:
    stretch: Floats = run.kept["stretch"].mean(axis=0)
    return stretch


def _weights(run: ChainRun) -> Moments:
    return Moments(run.state["weight_mean"] * _stretch(run), run.state["weight_variance"] * _stretch(run) ** 2)


def _activities(run: ChainRun) -> Moments:
    mean, square = (run.sums[name].T / run.state["recorded"] for name in ("activity_sum", "activity_squares"))
    return Moments(mean.astype(np.float32), np.maximum(square - mean**2, 0).astype(np.float32))
