"""The generators' distributions, in the bulk and in both tails."""

import numpy as np
import pytest
from scipy import special

from unbraid._core import ica

pytestmark = pytest.mark.kernel

# Bins that reach one in 10,000 on either side.
EDGES = np.array([0, 1e-4, 1e-3, 1e-2, *np.linspace(0.05, 0.95, 19), 1 - 1e-2, 1 - 1e-3, 1 - 1e-4, 1])
MANY, SOME = 2_000_000, 102_400


def stream(task=0):
    return ica.Random(seed=3, sweep=0, move=0, task=task)


def assert_uniform(levels):
    """Each bin holds its share of the values, within 4.5 standard errors."""
    counts, expected = np.histogram(levels, EDGES)[0], len(levels) * np.diff(EDGES)
    assert counts.sum() == len(levels)
    assert np.abs((counts - expected) / np.sqrt(expected)).max() < 4.5


def repeat(draw, *arguments):
    return np.array([draw(*arguments) for _ in range(SOME)])


def test_check_notices_a_missing_tail():
    with pytest.raises(AssertionError):
        assert_uniform(special.ndtr(stream().normals(MANY).clip(-3.5, None).astype(float)))


@pytest.mark.parametrize(
    ("name", "cdf"), [("uniform", lambda x: x), ("normal", special.ndtr), ("exponential", lambda x: -np.expm1(-x))]
)
def test_basic_generators(name, cdf):
    assert_uniform(cdf(repeat(getattr(stream(), name))))
    assert_uniform(cdf(getattr(stream(), f"{name}s")(MANY).astype(float)))


def test_far_tails_are_reached_and_uniforms_exclude_their_ends():
    count = 4 * MANY
    assert 25 < (np.abs(stream().normals(count)) > 4.5).sum() < 90  # 54 expected
    assert 20 < (stream().exponentials(count) > 12).sum() < 85  # 49 expected
    uniforms = stream().uniforms(count)
    assert uniforms.min() > 0 and uniforms.max() < 1


def test_vector_logarithm_and_circle_are_exact_to_single_precision():
    uniforms = stream().uniforms(SOME).astype(float)
    np.testing.assert_allclose(stream().exponentials(SOME), -np.log(uniforms), rtol=1e-6)
    sizes, turns = uniforms.reshape(-1, 2, ica.LANES).transpose(1, 0, 2)
    circle = np.sqrt(-2 * np.log(sizes)) * np.exp(2j * np.pi * (turns - 0.5))
    np.testing.assert_allclose(stream().normals(SOME), np.hstack([circle.real, circle.imag]).ravel(), atol=5e-6)


@pytest.mark.parametrize("shape", [0.3, 1.0, 2.5, 2000.0])
def test_gamma(shape):
    assert_uniform(special.gammainc(shape, repeat(stream().gamma, shape)))


@pytest.mark.parametrize("shape", [1.0, 2.5, 500.0])
def test_gammas(shape):
    assert_uniform(special.gammainc(shape, stream().gammas(shape, MANY // 4).astype(float)))


@pytest.mark.parametrize("lower", [-6.0, -0.6, -0.4, 0.0, 3.0, 1e4])
def test_truncated_normal(lower):
    excess = repeat(stream().normal_excess, lower)
    assert_uniform(np.exp(special.log_ndtr(-lower - excess) - special.log_ndtr(-lower)))


@pytest.mark.parametrize(("concentration", "dimensions"), [(0, 2), (2, 2), (1e12, 2), (0.5, 3), (40, 20), (1e7, 250)])
def test_von_mises_fisher(concentration, dimensions):
    gaps = repeat(stream().von_mises_fisher_gap, concentration, dimensions)
    angles = 2 * np.arcsin(np.sqrt(gaps / 2))
    grid = np.linspace(0, min(np.pi, 3 * angles.max()), 100_001)
    middles = (grid[1:] + grid[:-1]) / 2
    log_density = (dimensions - 2) * np.log(np.sin(middles)) - 2 * concentration * np.sin(middles / 2) ** 2
    cumulative = np.append(0, np.exp(log_density - log_density.max()).cumsum())
    assert_uniform(np.interp(angles, grid, cumulative / cumulative[-1]))


@pytest.mark.parametrize("part", ["seed", "sweep", "move", "task"])
def test_neighbouring_streams_and_lanes_are_independent(part):
    keys = {"seed": 0, "sweep": 0, "move": 0, "task": 0}
    draws = np.array([ica.Random(**keys | {part: n}).normals(3 * ica.LANES) for n in range(10_000)])
    correlations = np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T)
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.05
    assert_uniform(special.ndtr(draws.ravel().astype(float)))
