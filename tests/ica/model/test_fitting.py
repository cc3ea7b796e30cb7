"""`fit` recovers what was planted, and nothing that was not."""

import numpy as np
import pandas as pd
import pytest

from unbraid import InputError, ResultWarning, ica
from unbraid.ica.model.matching import match_components

TRUTH = ica.simulate(genes=400, samples=60, modules=4, noise=0.3, seed=2)


def fit(table, **options):
    return ica.fit(table, **{"chains": 4, "draws": 60, "threads": 1, "quiet": True} | options)


def assert_planted_modules(result, truth=TRUTH):
    assert result.M.shape[1] == truth.weights.shape[1]
    assert np.abs(match_components(truth.weights, result.M)[2]).min() > 0.95


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def result():
    return fit(TRUTH.expression)


def test_the_planted_modules_and_their_members(result):
    assert_planted_modules(result)
    planted, found, _ = match_components(TRUTH.weights, result.M)
    assert (result.membership.to_numpy()[:, found] != (TRUTH.weights.to_numpy()[:, planted] != 0)).sum() <= 2
    assert (result.modules["reproducibility"] == 1).all()
    assert result.record.details["misfit_floor"] < 0.05 * 0.3**2


def test_chains_usually_agree_and_the_fit_warns_when_they_do_not():
    """With about one seed in ten, one chain differs on one module."""
    results = [fit(TRUTH.expression, seed=seed) for seed in range(6)]
    agreeing = [bool((result.modules["r_hat"] < 1.2).all()) for result in results]
    assert sum(agreeing) >= 4
    assert [not result.warnings for result in results] == agreeing


def test_sign_scale_and_order_are_fixed(result):
    assert ((result.M**3).sum() > 0).all()
    np.testing.assert_allclose(result.A.std(axis=1, ddof=0), 1, atol=0.05)
    assert result.modules["explained_variance"].is_monotonic_decreasing
    signal = (TRUTH.weights @ TRUTH.activities).to_numpy()
    assert np.linalg.norm(result.M @ result.A - signal) < 0.2 * np.linalg.norm(signal)


def test_intervals_cover_the_truth(result):
    planted, found, correlation = match_components(TRUTH.weights, result.M)
    activities = TRUTH.activities.to_numpy()[planted]
    scale = np.sign(correlation) * activities.std(axis=1)
    weights, activities = TRUTH.weights.to_numpy()[:, planted] * scale, activities / scale[:, None]
    lower, upper = (bound.to_numpy()[:, found] for bound in (result.weights.lower, result.weights.upper))
    assert 0.78 < ((lower < weights) & (weights < upper))[weights != 0].mean() < 0.98
    lower, upper = (bound.to_numpy()[found] for bound in (result.activities.lower, result.activities.upper))
    assert 0.82 < ((lower < activities) & (activities < upper)).mean() < 0.96


def test_draws_agree_with_the_summaries(result):
    members = result.M.to_numpy().T[result.membership.to_numpy().T]
    np.testing.assert_allclose(result.draws.member_weights.mean(axis=(0, 1)), members, atol=0.01)
    np.testing.assert_allclose(result.draws.activities.mean(axis=(0, 1)), result.A, atol=0.01)


def test_surplus_components_are_switched_off(result):
    assert result.tau.shape == (4, 180)
    assert np.count_nonzero(result.tau, axis=1).max() < 30


@pytest.mark.parametrize("degrees_of_freedom", [3, 1000])
def test_noise_has_no_modules_even_with_heavy_tails(rng, degrees_of_freedom):
    result = fit(0.3 * rng.standard_t(degrees_of_freedom, (400, 50)))
    assert result.M.shape == (400, 0)


@pytest.mark.parametrize("missing", [0, 0.15])
def test_batches_become_background_and_raise_the_floor(rng, missing):
    batches = np.array([np.arange(60) < 25, np.arange(60) % 2])
    table = TRUTH.expression + rng.normal(0, 0.7, (400, 2)) @ batches
    result = fit(table.mask(rng.random(table.shape) < missing))
    assert_planted_modules(result)
    background = result.components.activities.mean.loc[result.components.table["kind"] == "background"].to_numpy()
    assert np.linalg.lstsq(np.vstack([background[:2], np.ones(60)]).T, batches.T)[1].max() < 0.05 * 60 / 4
    assert result.record.details["misfit_floor"] > 0.1 * 0.3**2


def test_offsets_are_not_modules(rng):
    shifts = rng.normal(size=60)
    result = fit(TRUTH.expression + shifts + rng.normal(0, 0.3, (400, 1)))
    assert_planted_modules(result)
    assert np.corrcoef(result.sample_fit["offset"], shifts)[0, 1] > 0.99


def test_a_knockout_is_a_single_gene_component():
    table = TRUTH.expression.copy()
    gene = TRUTH.weights.index[~TRUTH.weights.any(axis=1)][0]
    table.loc[gene, table.columns[:2]] -= 8
    result = fit(table)
    assert_planted_modules(result)
    (single,) = result.components.names[result.components.table["kind"] == "single_gene"]
    assert result.components.weights.mean[single].idxmax() == gene


def test_nearly_noiseless_modules_do_not_pass_for_background():
    truth = ica.simulate(genes=300, samples=40, modules=3, noise=0.002)
    assert_planted_modules(fit(truth.expression), truth)


def test_there_can_be_more_modules_than_samples(rng):
    weights = np.kron(np.eye(60, 30), np.ones((6, 1)))
    result = fit(weights @ rng.normal(size=(30, 24)) + rng.normal(0, 0.2, (360, 24)), chains=2)
    assert np.sum(match_components(weights, result.M)[2] > 0.9) > 24


def test_the_basic_model_has_one_noise_level_and_nothing_else(rng):
    result = fit(TRUTH.weights @ TRUTH.activities + rng.normal(0, 0.3, (400, 60)), model="basic")
    assert_planted_modules(result)
    np.testing.assert_allclose(result.gene_fit["total_sd"], 0.3, rtol=0.03)
    assert not result.gene_fit["offset"].any()


def test_warnings_say_what_is_wrong():
    with pytest.warns(ResultWarning) as caught:
        fit(TRUTH.expression.iloc[:, :10], components=50, chains=1, warmup=20, draws=4)
    text = " ".join(str(warning.message) for warning in caught)
    assert "10 samples are too few" in text
    assert "capped at 30" in text
    assert "One chain cannot show" in text


def test_unsettled_chains_are_reported():
    assert any("The chains disagree" in text for text in fit(TRUTH.expression, warmup=0, draws=8).warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chains": 0}, "chains is 0"),
        ({"draws": 3}, "draws is 3"),
        ({"components": 2.5}, "components is 2.5"),
        ({"model": "best"}, "give 'default' or 'basic'"),
        ({"orthogonal": "no"}, "give True or False"),
        ({"sigma": 1}, "only to the basic model"),
        ({"model": "basic", "sigma": np.nan}, "sigma is nan"),
        ({"model": "basic", "slab": [1]}, "two numbers"),
        ({"model": "basic", "tau0": 0.1, "module_size": 5}, "Give only one"),
        ({"module_size": 400}, "less than the 400 genes"),
        ({"orthogonal": True, "positive": "weights"}, "cannot be combined"),
        ({"weights": "normal"}, "Add --orthogonal"),
        ({"pool_replicates": True}, "no two samples of one condition"),
        ({"resume": True}, "Give the `out`"),
        ({"network": pd.DataFrame(), "regulons": pd.DataFrame()}, "would do nothing"),
        ({"chains": 256, "draws": 1_000_000}, "GB of memory"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        fit(TRUTH.expression, **options)
