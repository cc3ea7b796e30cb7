"""Maximum-likelihood proportions and date of an admixture pulse, with block-jackknife intervals.

Proportions are squares of the coordinates of a point on a sphere, and the fit moves its angles. A proportion of zero is
then an ordinary point, where the curvature still gives a fair upper limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unbraid.ancestry.model.chain import Hmm, Pulse
from unbraid.ancestry.model.newton import Maximum, Parameter, Vector, maximise
from unbraid.ancestry.model.results import Estimate
from unbraid.ancestry.model.states import state_copies

JACKKNIFE_BLOCKS = 20
T_QUANTILE = 2.09  # 97.5% of Student's t with one degree of freedom fewer than the blocks
GENERATIONS_RANGE = 1.0, 10_000.0
_LIKELY_GENERATIONS = 100.0
ABSENT = 5e-4  # a smaller proportion is on the bound


@dataclass(frozen=True)
class PulseFit:
    pulse: Pulse
    proportions: tuple[Estimate, ...]
    generations: Estimate


def fit_pulse(
    hmm: Hmm,
    proportions: Sequence[float] | None,
    generations: float | None,
    start: Pulse | None = None,
    doubt: float = 0,
) -> PulseFit:
    """Fit whichever of `proportions` and `generations` is None.

    `doubt` is a standard deviation of the angles that the likelihood knows nothing of.
    """
    start = start or _best_start(hmm, proportions, generations)
    angles = 0 if proportions is not None else len(start.proportions) - 1

    def pulse_at(values: Vector) -> Pulse:
        shares = proportions_at(values[:angles]).tolist() if proportions is None else proportions
        return Pulse(tuple(shares), float(np.exp(values[-1])) if generations is None else generations)

    def terms(values: Vector) -> Vector:
        pulse = pulse_at(values)
        tiles = hmm.log_likelihoods(pulse).sum(axis=0)
        blocks = np.bincount(np.arange(len(tiles)) * JACKKNIFE_BLOCKS // len(tiles), tiles, JACKKNIFE_BLOCKS)
        # A weak prior holds the date still where the data are silent.
        return blocks - 0.5 * (np.log(pulse.generations / _LIKELY_GENERATIONS) / 2) ** 2 / JACKKNIFE_BLOCKS

    parameters = [Parameter(angle, step=0.01, stride=0.2) for angle in angles_of(start.proportions)[:angles]]
    if generations is None:
        lowest, highest = np.log(GENERATIONS_RANGE)
        parameters.append(Parameter(np.log(start.generations), step=0.05, stride=1, lowest=lowest, highest=highest))
    shares = tuple(Estimate(share, status="fixed") for share in start.proportions)
    date = Estimate(start.generations, status="fixed")
    if not parameters:
        return PulseFit(start, shares, date)

    best = maximise(terms, parameters)
    covariance = _covariance(best)
    if proportions is None:
        shares = _proportion_estimates(best.at[:angles], covariance[:angles, :angles] + doubt**2 * np.eye(angles))
    if generations is None:
        date = _date_estimate(best.at[-1], covariance[-1, -1])
    return PulseFit(pulse_at(best.at), shares, date)


def unadmixed(fit: PulseFit) -> PulseFit:
    """The fit with all ancestry given to its main source. The intervals still reach the proportions that it had."""
    main = int(np.argmax(fit.pulse.proportions))
    shares = tuple(
        Estimate(1.0, share.lower, 1.0, "at bound") if k == main else Estimate(0.0, 0.0, share.upper, "at bound")
        for k, share in enumerate(fit.proportions)
    )
    date = fit.generations if fit.generations.status == "fixed" else Estimate(None, status="not identifiable")
    pulse = Pulse(tuple(float(k == main) for k in range(len(shares))), date.value or _LIKELY_GENERATIONS)
    return PulseFit(pulse, shares, date)


def widened(fit: PulseFit, other: Pulse) -> PulseFit:
    """Add to each interval, in quadrature, the distance to a fit made under other reasonable weights."""
    shares = []
    for share, value, rival in zip(fit.proportions, fit.pulse.proportions, other.proportions, strict=True):
        below, above = np.hypot(share.margins, rival - value).tolist()
        shares.append(replace(share, lower=max(value - below, 0.0), upper=min(value + above, 1.0)))
    date, value = fit.generations, fit.pulse.generations
    if date.lower is not None and date.upper is not None:
        margins = np.hypot(np.log([value / date.lower, date.upper / value]), np.log(other.generations / value))
        lower, upper = np.clip(value * np.exp(margins * [-1, 1]), *GENERATIONS_RANGE).tolist()
        date = replace(date, lower=lower, upper=upper)
    return PulseFit(fit.pulse, tuple(shares), date)


def _best_start(hmm: Hmm, proportions: Sequence[float] | None, generations: float | None) -> Pulse:
    """The best of a few dates, with the proportions that the posterior shows under even ones."""
    sources = int(np.sqrt(2 * hmm.emissions.shape[2]))
    if proportions is None:
        even = Pulse((1 / sources,) * sources, generations or 30.0)
        shares = hmm.of_target(0).posteriors(even)[0, ::16].mean(axis=0, dtype=float) @ state_copies(sources) / 2
        proportions = ((shares + 0.01) / (shares + 0.01).sum()).tolist()
    dates = (5.0, 30.0, 200.0, 1500.0) if generations is None else (generations,)
    return max((Pulse(tuple(proportions), date) for date in dates), key=lambda pulse: hmm.log_likelihoods(pulse).sum())


def _covariance(best: Maximum) -> NDArray[np.float64]:
    """The jackknife's covariance, raised to the curvature's in any direction where it is smaller.

    The estimate without a block is one Newton step from the full one. The jackknife alone is too narrow when a few
    blocks hold all the tracts, and zero at a bound.
    """
    root = np.linalg.cholesky(best.covariance)
    steps = (best.scores - best.scores.mean(axis=0)) @ root
    values, vectors = np.linalg.eigh(steps.T @ steps * JACKKNIFE_BLOCKS / (JACKKNIFE_BLOCKS - 1))
    return root @ (vectors * np.maximum(values, 1)) @ vectors.T @ root.T


def _proportion_estimates(angles: Vector, covariance: NDArray[np.float64]) -> tuple[Estimate, ...]:
    noise = np.random.default_rng(0).standard_t(JACKKNIFE_BLOCKS - 1, size=(4000, len(angles)))
    draws = proportions_at(angles + np.vstack([noise, -noise]) @ np.linalg.cholesky(covariance).T)
    estimates = []
    for value, lower, upper in zip(proportions_at(angles), *np.quantile(draws, [0.025, 0.975], axis=0), strict=True):
        # Draws fold over at 0 and 1, so an interval that comes close to either really reaches it.
        margin = (upper - lower) / 200
        lower, upper = 0 if lower < margin else min(lower, value), 1 if upper > 1 - margin else max(upper, value)
        inside = ABSENT < value < 1 - ABSENT
        estimates.append(Estimate(float(value), float(lower), float(upper), "fitted" if inside else "at bound"))
    return tuple(estimates)


def _date_estimate(log_date: float, variance: float) -> Estimate:
    margin = T_QUANTILE * np.sqrt(variance)
    value, lower, upper = np.clip(np.exp(log_date + np.array([0, -margin, margin])), *GENERATIONS_RANGE).tolist()
    # An interval of a recent date may well start at one generation; one that also runs far on says next to nothing.
    earliest, latest = GENERATIONS_RANGE
    open_ended = upper == latest or (lower == earliest and upper > _LIKELY_GENERATIONS)
    return Estimate(value, lower, upper, "at bound" if open_ended or np.isclose(value, earliest) else "fitted")


def proportions_at(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each source in turn takes cos² of what is left. The last axis runs over the angles."""
    one = np.ones((*angles.shape[:-1], 1))
    left = np.concatenate([one, np.cumprod(np.sin(angles) ** 2, axis=-1)], axis=-1)
    return left * np.concatenate([np.cos(angles) ** 2, one], axis=-1)


def angles_of(proportions: Sequence[float]) -> Vector:
    # Exactly zero is a stationary point, which a fit could not leave.
    shares = np.maximum(proportions, 2 * ABSENT)
    return np.arccos(np.sqrt(shares / np.cumsum(shares[::-1])[::-1]))[:-1]
