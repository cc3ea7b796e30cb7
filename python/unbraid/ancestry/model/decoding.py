"""Paints a batch of targets with a fitted model. A target's result does not depend on the rest of its batch."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.cohort import Cohort
from unbraid.ancestry.model.chain import Hmm, Pulse, Transitions
from unbraid.ancestry.model.fitting import FittedModel
from unbraid.ancestry.model.linkage import weigh
from unbraid.ancestry.model.pulse import fit_pulse
from unbraid.ancestry.model.results import DecodedTarget, Estimate, Runs, Tracts
from unbraid.ancestry.model.states import state_pairs
from unbraid.ancestry.model.summaries import Shares, runs_of, shares_of, tracts_of
from unbraid.resources import thread_count

_BATCH_BYTES = 300_000_000
_LARGEST_BATCH = 64
_LANES = 8
_FEWEST_SITES = 1000


def batch_size(cohort: Cohort, posterior: bool) -> int:
    """How many targets to give `decode_targets` at a time, so that memory stays bounded."""
    states = len(state_pairs(len(cohort.sources)))
    only_calls = cohort.contaminant is None and all(t.kind in ("diploid", "pseudo-haploid") for t in cohort.targets)
    per_site = (1 if only_calls else 12) + 4 * states * (1 + posterior)
    size = min(max(_BATCH_BYTES // (per_site * len(cohort.sites)), 1), _LARGEST_BATCH)
    return size if size < _LANES else size // _LANES * _LANES


def decode_targets(
    cohort: Cohort,
    fitted: FittedModel,
    targets: Sequence[int],
    *,
    posterior: bool = True,
    paths: int = 0,
    threads: int | None = None,
) -> list[DecodedTarget]:
    """Paint some of a cohort's targets.

    Parameters
    ----------
    cohort
        The cohort that `fitted` was fitted to.
    fitted
        From `fit_model`.
    targets
        Indices into `cohort.targets`.
    posterior
        Whether to return the posterior at every site.
    paths
        How many paths to sample from each target's posterior.
    threads
        By default, all the cores allowed.
    """
    workers, windows = thread_count(threads), fitted.evidence.windows
    ordered = sorted(targets, key=lambda target: (cohort.targets[target].population, cohort.targets[target].kind))
    if not ordered:
        return []
    evidence = fitted.evidence_of(cohort, ordered, workers)
    observed_sites = evidence.observed.sum(axis=1, dtype=np.uint32).tolist()
    decoded, row = {}, 0
    for population, alike in groupby(ordered, lambda target: cohort.targets[target].population):
        group, fit = list(alike), fitted.populations[population]
        rows = slice(row, row + len(group))
        log_scales = weigh(
            evidence.values[rows], evidence.observed[rows], windows, fit.linkage_scale, fit.discount, workers
        )
        hmm = Hmm(evidence.values[rows], windows, [cohort.targets[target].sex == "male" for target in group], workers)
        names = [cohort.targets[target].name for target in group]
        paintings = _Painter(fitted, len(cohort.sources), paths).paint(hmm, names, fit.transitions, fit.proportions)
        for target, name, log_scale, painted in zip(group, names, log_scales, paintings, strict=True):
            reads = evidence.read_models.get(target)
            warnings = [*(reads.warnings if reads else ()), *_sparse_warning(observed_sites[row], len(cohort.sites))]
            decoded[target] = DecodedTarget(
                target=target,
                proportions=painted.proportions,
                log_likelihood=painted.log_likelihood + float(log_scale),
                observed_sites=observed_sites[row],
                read_classes=reads.classes if reads else (),
                viterbi=painted.viterbi,
                tracts=painted.tracts,
                sampled_paths=painted.sampled_paths,
                posterior=np.repeat(painted.posterior.T, np.diff(windows.bounds), axis=1) if posterior else None,
                warnings=tuple(f"{name}: {warning}" for warning in warnings),
            )
            row += 1
    return [decoded[target] for target in targets]


def _sparse_warning(observed: int, sites: int) -> Iterator[str]:
    if observed < min(_FEWEST_SITES, sites / 2):
        yield f"only {observed:,} of {sites:,} sites have data, so its painting mostly shows the prior."


@dataclass(frozen=True)
class _Painted:
    proportions: tuple[Estimate, ...]
    log_likelihood: float
    viterbi: Runs
    tracts: Tracts
    sampled_paths: tuple[Runs, ...]
    posterior: NDArray[np.float32]  # [windows, states]


@dataclass(frozen=True)
class _Painter:
    fitted: FittedModel
    sources: int
    paths: int

    def paint(
        self,
        hmm: Hmm,
        names: Sequence[str],
        transitions: Transitions,
        prior: Sequence[Estimate],
        may_refit: bool = True,
    ) -> Iterator[_Painted]:
        windows = hmm.windows
        posteriors, best = hmm.posteriors(transitions), hmm.paths(transitions)
        log_likelihoods = [math.fsum(tiles) for tiles in hmm.log_likelihoods(transitions).tolist()]
        sampled = [
            [runs_of(path, windows) for path in hmm.paths(transitions, self._seeds(names, draw))]
            for draw in range(self.paths)
        ]
        for row, name in enumerate(names):
            shares = shares_of(posteriors[row], windows, self.sources)
            if may_refit and isinstance(transitions, Pulse) and _is_outlier(shares, prior):
                alone, start = hmm.of_target(row), Pulse(tuple(shares.values), transitions.generations)
                own = fit_pulse(alone, None, transitions.generations, start)
                yield from self.paint(alone, [name], own.pulse, own.proportions, may_refit=False)
                continue
            yield _Painted(
                shares.estimates(prior),
                log_likelihoods[row],
                runs_of(best[row], windows),
                tracts_of(best[row], posteriors[row], windows, self.sources, hmm.male[row]),
                tuple(draws[row] for draws in sampled),
                posteriors[row],
            )

    def _seeds(self, names: Sequence[str], draw: int) -> NDArray[np.uint64]:
        """By name, so that a target's paths do not depend on its place in the cohort."""
        keys = ([self.fitted.settings.seed, crc32(name.encode()), draw] for name in names)
        return np.concatenate([np.random.SeedSequence(key).generate_state(1, np.uint64) for key in keys])


def _is_outlier(shares: Shares, prior: Sequence[Estimate]) -> bool:
    """Whether a genome is so unlike its population that their proportions would mislead, and it needs its own."""
    if prior[0].status == "fixed":
        return False
    expected = np.array([estimate.value for estimate in prior], dtype=float)
    far = (shares.values > 1.5 * expected) | (shares.values < expected / 1.5)
    significant = np.abs(shares.values - expected) > np.maximum(3 * shares.errors, 0.002)
    return bool((far & significant).any())
