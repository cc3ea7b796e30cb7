"""Newton's method within bounds, for a few parameters. Importing SciPy's optimisers takes longer than a fit."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

type Vector = NDArray[np.float64]
type Terms = Callable[[Vector], Vector]  # parameters -> the terms whose sum is the log-likelihood
type Scores = Callable[[Vector], NDArray[np.float64]]  # parameters -> each term's gradient

_MOST_ITERATIONS = 40
_TOLERANCE = 0.01  # of log-likelihood: about a seventh of a standard error


@dataclass(frozen=True)
class Parameter:
    start: float
    step: float  # for finite differences
    stride: float  # the furthest it moves in one iteration
    lowest: float = -np.inf
    highest: float = np.inf


@dataclass(frozen=True)
class Maximum:
    at: Vector
    value: float
    scores: NDArray[np.float64]  # [terms, parameters]: the gradient of each term
    covariance: NDArray[np.float64]  # inverse of the curvature


def maximise(terms: Terms, parameters: list[Parameter], *, scores_at: Scores | None = None) -> Maximum:
    """Find a local maximum of the sum of `terms`, which must be defined a step beyond the bounds.

    Derivatives are finite differences, unless `scores_at` gives the gradients of many independent terms. Their outer
    product is then the curvature.
    """
    at, step, stride, lowest, highest = np.array(
        [(each.start, each.step, each.stride, each.lowest, each.highest) for each in parameters]
    ).T
    current = terms(at)
    for _ in range(_MOST_ITERATIONS):
        if scores_at is None:
            scores, curvature = _derivatives(terms, at, current.sum(), step)
        else:
            scores = scores_at(at)
            curvature = scores.T @ scores
        gradient = scores.sum(axis=0)
        free = ~((at <= lowest) & (gradient < 0) | (at >= highest) & (gradient > 0))
        move = np.zeros_like(at)
        move[free] = _inverse(curvature[np.ix_(free, free)], stride[free]) @ gradient[free]
        if gradient @ move < 2 * _TOLERANCE:
            break
        move /= max(1, np.abs(move / stride).max())
        for fraction in (1, 0.4, 0.1, 0.02):
            candidate = np.clip(at + fraction * move, lowest, highest)
            if (reached := terms(candidate)).sum() > current.sum():
                at, current = candidate, reached
                break
        else:
            break
    return Maximum(at, float(current.sum()), scores, _inverse(curvature, stride))


def _derivatives(
    terms: Terms, at: Vector, value: float, step: Vector
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    shifts = np.diag(step)
    above = np.array([terms(at + shift) for shift in shifts]).T
    below = np.array([terms(at - shift) for shift in shifts]).T
    scores = (above - below) / (2 * step)
    rise, fall = above.sum(axis=0) - value, below.sum(axis=0) - value
    curvature = np.diag(-(rise + fall) / step**2)
    for i, j in combinations(range(len(at)), 2):
        both = terms(at + shifts[i] + shifts[j]).sum() - value
        curvature[i, j] = curvature[j, i] = (rise[i] + rise[j] - both) / (step[i] * step[j])
    return scores, curvature


def _inverse(curvature: NDArray[np.float64], stride: Vector) -> NDArray[np.float64]:
    """Invert the curvature as if it were that of a maximum, and never quite flat."""
    scale = np.outer(stride, stride)
    values, vectors = np.linalg.eigh(curvature * scale)
    return (vectors / np.maximum(np.abs(values), 0.01)) @ vectors.T * scale
