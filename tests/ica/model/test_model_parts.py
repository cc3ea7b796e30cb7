"""The pieces of the fit, each against an outside oracle or a planted truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from unbraid import InputError, ica
from unbraid.ica.model.background import Background
from unbraid.ica.model.blas import one_blas_thread
from unbraid.ica.model.consensus import ABSENT, align
from unbraid.ica.model.diagnostics import bulk_ess, rhat
from unbraid.ica.model.evidence import has_outliers, log_odds_over_chance, share_beyond_one_sample
from unbraid.ica.model.fastica import fast_ica, whiten
from unbraid.ica.model.matching import match_components
from unbraid.ica.model.proposals import propose_components


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_whitening_is_scikit_learns(rng):
    from sklearn.decomposition import FastICA

    values = rng.laplace(size=(300, 8)) @ rng.normal(size=(8, 8)) + 3
    peer = FastICA(5, whiten="arbitrary-variance", random_state=0, max_iter=2000).fit(values)
    expected = (values - peer.mean_) @ peer.whitening_.T * np.sqrt(len(values))
    white = whiten(values, 5)
    np.testing.assert_allclose(white * np.sign(white[0] * expected[0]), expected, atol=1e-4)


def test_whitening_stops_at_the_rank(rng):
    values = rng.normal(size=(50, 3))
    assert whiten(np.hstack([values, values]), 6).shape == (50, 3)


def test_fastica_unmixes(rng):
    sources = rng.laplace(size=(3000, 4))
    found = fast_ica(whiten(sources @ rng.normal(size=(4, 10)), 4), 30, rng)
    assert np.abs(match_components(sources, found)[2]).min() > 0.99


@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(st.integers(2, 5), st.integers(4, 120), st.sampled_from([-0.6, 0, 0.5, 0.95, 1]), st.integers(0, 99))
def test_rhat_and_ess_are_arvizs(chains, draws, memory, seed):
    import arviz

    trace = np.random.default_rng(seed).normal(size=(chains, draws))
    for draw in range(1, draws):
        trace[:, draw] += memory * trace[:, draw - 1]
    trace = trace.round(2)  # with ties
    assert rhat(trace) == pytest.approx(arviz.rhat(trace))
    assert bulk_ess(trace) == pytest.approx(arviz.ess(trace))


def test_one_chain_or_a_constant_has_no_rhat(rng):
    assert np.isnan([rhat(rng.normal(size=(1, 50))), rhat(np.ones((3, 50))), bulk_ess(np.ones((3, 50)))]).all()


def test_alignment_undoes_order_and_sign_and_counts_chains(rng):
    truth = rng.exponential(size=(200, 4)).astype(np.float32) ** 2
    chains = [truth[:, [0, 1, 2]], -truth[:, [2, 0]], truth[:, [3, 1, 0]] * np.float32([1, -1, 1])]
    alignment = align(chains, may_flip=True)
    planted, found, correlation = match_components(truth, alignment.average(chains))
    assert list(planted) == [0, 1, 2, 3]
    assert correlation == pytest.approx(1)
    assert alignment.columns[:, found].T.tolist() == [[0, 1, 2], [1, ABSENT, 1], [2, 0, ABSENT], [ABSENT, ABSENT, 0]]


def test_opposite_components_differ_when_signs_are_fixed(rng):
    weights = rng.normal(size=(50, 1)).astype(np.float32)
    assert align([weights, -weights], may_flip=False).found.sum(axis=0).tolist() == [1, 1]


@pytest.mark.parametrize("shape", [(2000, 50), (300, 100), (100, 300)])
def test_independent_noise_has_no_background(rng, shape):
    variance = rng.lognormal(size=shape[0])
    assert Background.learn(rng.normal(size=shape) * np.sqrt(variance)[:, None], variance).share == 0


def test_a_background_is_measured_and_shrunk_away(rng):
    axis = np.linalg.qr(rng.normal(size=(40, 1)))[0]
    residual = rng.normal(size=(4000, 40)) + 3 * rng.normal(size=(4000, 1)) @ axis.T
    background = Background.learn(residual, np.ones(4000))
    assert background.inflation == pytest.approx([10], rel=0.1)
    assert Background.learn(background.shrink(residual), np.ones(4000)).share == 0
    np.testing.assert_allclose(background.restore(background.shrink(residual)), residual, atol=1e-4)


def test_proposals_begin_with_the_correlated_genes(rng):
    residual = rng.normal(size=(500, 200)).astype(np.float32)
    residual[[3, 40, 41]] += 2 * rng.normal(size=200)
    weights, _ = propose_components(residual, 10, rng)
    assert np.flatnonzero(weights[:, 0]).tolist() == [3, 40, 41]
    assert weights.shape[1] < 5
    assert propose_components(residual, 0, rng)[0].shape == (500, 0)


def test_odds_are_the_likelihood_ratio_less_the_choice_of_genes():
    weights = np.zeros((100, 1))
    weights[:3, 0] = 2, 1.5, 1
    covariance = weights[:3] @ weights[:3].T + np.eye(3)
    likelihood = 40 / 2 * (np.log(np.diag(covariance)).sum() - np.linalg.slogdet(covariance)[1])
    odds = log_odds_over_chance(weights, np.ones(100), np.ones(100), 40)
    assert odds == pytest.approx(likelihood - np.log(100 * 99 * 98 / 6))
    assert log_odds_over_chance(weights, np.ones(100), np.full(100, 0.5), 40) < odds


def test_one_outlying_sample_counts_for_little_and_two_count_fully(rng):
    activities = rng.normal(size=(3, 50))
    activities[1, 0] = activities[2, :2] = 40
    assert has_outliers(activities).tolist() == [False, True, True]
    assert (share_beyond_one_sample(activities) > 0.5).tolist() == [True, False, True]


def test_blas_gets_its_threads_back_after_the_last_fit():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() == {1}
        assert threads() == {2}


def test_a_simulation_is_its_truth_plus_noise():
    truth = ica.simulate(genes=200, samples=30, modules=4, noise=0, replicates=3)
    np.testing.assert_allclose(truth.expression, truth.weights @ truth.activities, atol=1e-12)
    assert len(truth.regulons) == np.count_nonzero(truth.weights)
    assert truth.samples["condition"].nunique() == 10
    with pytest.raises(InputError, match="genes=2"):
        ica.simulate(genes=2)
