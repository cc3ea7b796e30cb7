from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference import ancestry_evidence as twin
from reference.ancestry import states
from unbraid._core import ancestry as kernels
from unbraid.ancestry.cohort import Sources
from unbraid.ancestry.model.frequencies import _GRID, SharedPrior

pytestmark = pytest.mark.kernel
seeds = st.integers(0, 2**32)


def random_windows(rng, count):
    return np.cumsum([0, *rng.integers(1, 6, count)]), np.array([0, count])


def random_observations(rng, sites, as_calls):
    """Nine targets, which overflow a vector, and the last one's likelihoods."""
    calls = rng.integers(-1, 5, (9, sites)).astype(np.int8)
    likelihoods = [[twin.call_likelihood(call, 0.01) for call in row] for row in calls.tolist()]
    return calls if as_calls else np.float32(likelihoods), likelihoods[-1], calls[-1] >= 0


def encode(alleles, bounds):
    return np.uint8([alleles[:, begin:end] @ 3 ** np.arange(end - begin) for begin, end in pairwise(bounds)])


@given(seeds, st.integers(2, 4), st.booleans())
def test_frequency_evidence_integrates_the_shared_prior(seed, sources, as_calls):
    rng = np.random.default_rng(seed)
    windows = bounds, _ = random_windows(rng, 3)
    observations, likelihoods, seen = random_observations(rng, bounds[-1], as_calls)
    ancestral, derived = rng.integers(0, 9, (2, bounds[-1], sources)).astype(np.int32)
    prior, polarised = SharedPrior(1.3, 0.4, tuple(rng.uniform(0.02, 0.9, sources))), rng.random(bounds[-1]) < 0.5
    at = prior.at_sites(Sources(("",) * sources, ancestral, derived), polarised, 1)
    found, observed = kernels.frequency_evidence(
        observations, 0.01, ancestral, derived, at.shared, at.concentration, windows, 2
    )

    weights = np.exp(prior.log_weights())[polarised.astype(int)].tolist()
    sites = zip(likelihoods, ancestral.tolist(), derived.tolist(), weights, strict=True)
    c, grid = prior.concentration.tolist(), _GRID.tolist()
    expected = [
        [twin.shared_prior_emission(seen_as, state, a, d, c, grid, w) for state in states(sources)]
        for seen_as, a, d, w in sites
    ]
    assert np.allclose(found[-1], np.add.reduceat(np.log(expected), bounds[:-1]), atol=1e-4)
    assert np.array_equal(observed[-1], np.add.reduceat(seen, bounds[:-1], dtype=int))


@given(seeds, st.lists(st.integers(1, 6), min_size=2, max_size=3), st.sampled_from([1, 7, 140]), st.booleans())
def test_copying_evidence_matches_the_twin(seed, sizes, count, as_calls):
    rng = np.random.default_rng(seed)
    windows = bounds, _ = random_windows(rng, count)
    observations, likelihoods, _ = random_observations(rng, bounds[-1], as_calls)
    alleles, panels = rng.integers(0, 2, (sum(sizes), bounds[-1])), np.cumsum([0, *sizes])
    redraw, shared = rng.uniform(0.01, 1, count).astype(np.float32), rng.random((bounds[-1], 2), np.float32)
    found, _ = kernels.copying_evidence(
        observations, 0.01, encode(alleles, bounds), panels, redraw, shared, 0.05, 0.7, windows, 2
    )
    haplotypes = [alleles[begin:end].tolist() for begin, end in pairwise(panels)]
    expected = twin.copying_evidence(
        likelihoods, haplotypes, bounds.tolist(), redraw.tolist(), shared[:, 0].tolist(), 0.05
    )
    assert np.allclose(found[-1], 0.7 * np.array(expected), atol=1e-4)


@given(seeds, st.integers(1, 7))
def test_phasing_matches_the_twin(seed, individuals):
    rng = np.random.default_rng(seed)
    calls, forget = (
        rng.integers(-1, 5, (individuals, 25)).astype(np.int8),
        rng.uniform(0.01, 0.5, 25).astype(np.float32),
    )
    alleles = kernels.phase(calls, forget, (np.arange(26), np.array([0, 25])), 1)
    expected = twin.phase(calls.T.tolist(), forget.tolist())
    assert np.array_equal(alleles[: len(expected)], expected)
    windows = np.arange(0, 26, 5), np.array([0, 5])
    assert np.array_equal(kernels.phase(calls, forget, windows, 1), encode(alleles.T, windows[0]))


@given(seeds, st.sampled_from([1, 20, 130]))
def test_linkage_weights_match_the_twin(seed, count):
    rng = np.random.default_rng(seed)
    evidence, observed = -10 * rng.random((2, count, 6), np.float32), rng.integers(0, 6, (2, count), np.uint8)
    within, decay = rng.random((2, count), np.float32)
    weights = twin.linkage_weights(observed[1].tolist(), within.tolist(), decay.tolist(), 0.3, 1.2)
    weighted = evidence[1] * np.array(weights)[:, None]
    log_scale = kernels.weigh_evidence(evidence, observed, within, decay, 0.3, 1.2, 2)
    assert np.allclose(evidence[1], np.exp(weighted - weighted.max(axis=1, keepdims=True)), rtol=1e-4)
    assert log_scale[1] == pytest.approx(weighted.max(axis=1).sum(), rel=1e-5)


def test_windows_end_at_five_sites_at_their_span_and_at_breaks():
    cm = np.array([0, 0, 0, 0, 0, 0, 0.5, 1.5, 1.6, 0, 0])
    assert kernels.window_bounds(cm, np.array([0, 9, 11]), 1).tolist() == [0, 5, 7, 9, 11]


@pytest.mark.parametrize(
    "change",
    [
        {"codes": np.full((2, 4), 122, np.uint8)},
        {"panels": np.array([0, 2, 5])},
        {"panels": np.array([0, 0, 4])},
        {"panels": np.array([0, 4])},
        {"windows": (np.array([0, 6, 7]), np.array([0, 2]))},
        {"windows": (np.array([0, 3, 8]), np.array([0, 2]))},
        {"windows": (np.array([0, 3, 7]), np.array([0, 3]))},
        {"windows": (np.array([], int), np.array([], int))},
        {"redraw": np.ones(1, np.float32)},
        {"shared": np.ones((6, 2), np.float32)},
    ],
)
def test_copying_refuses_what_would_read_out_of_bounds(change):
    good = {
        "observations": np.zeros((1, 7), np.int8),
        "codes": np.zeros((2, 4), np.uint8),
        "panels": np.array([0, 2, 4]),
        "redraw": np.ones(2, np.float32),
        "shared": np.ones((7, 2), np.float32),
        "windows": (np.array([0, 3, 7]), np.array([0, 2])),
    }
    numbers = {"error": 0, "miscopy": 0.1, "weight": 1, "threads": 1}
    assert kernels.copying_evidence(**good, **numbers)[0].shape == (1, 2, 3)
    with pytest.raises(ValueError, match="must"):
        kernels.copying_evidence(**good | change, **numbers)


@pytest.mark.parametrize("count", [-1, 3])
def test_counts_beyond_the_prior_tables_are_refused(count):
    counts, grid = np.full((1, 2), count, np.int32), np.zeros(kernels.FREQUENCY_GRID, np.float32)
    with pytest.raises(ValueError, match="must index"):
        kernels.shared_frequency(
            counts, counts, np.ones(1, bool), grid, np.tile(grid, (2, 1)), np.tile(grid, (2, 3, 1)), 1
        )
