"""The chain object: reproducibility, state, summaries, and input that must not crash it."""

import signal
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from reference.ica_geweke import FORMS, OFFSETS, Model
from unbraid._core import ica

pytestmark = pytest.mark.kernel

EVERYTHING = {"noise": "per_gene", "missing": 0.05, "dense": 1, "weight_prior": True, **OFFSETS}


def start(model):
    return model.chain(np.random.default_rng(0))


def small_chain(**changes):
    arguments = {"data": np.ones((4, 3)), "weights": np.ones((4, 2)), "activities": np.ones((2, 3))}
    return ica.Chain(**arguments | {"seed": 0, "tau0": 0.1, "sigma": 1.0} | changes)


@pytest.mark.parametrize("form", [{"groups": np.arange(300) // 2}, {"orthogonal": True}, {"positive": "weights"}])
def test_threads_and_batches_do_not_change_the_draws(form):
    model = Model((900, 300, 35), **EVERYTHING, **form)  # large enough for threads to be used
    alone, shared = start(model), start(model)
    for chain in (alone, shared):
        chain.start_summary(np.ones((1, 35)))
    alone.run(2)
    shared.run(1, threads=2)
    shared.run(1, threads=3)
    np.testing.assert_equal(shared.state(), alone.state())


def test_seeds_change_the_draws():
    first, second = small_chain(seed=0), small_chain(seed=1)
    assert not np.array_equal(first.run(1)["tau"], second.run(1)["tau"])


@pytest.mark.parametrize("form", FORMS)
def test_saved_state_continues_exactly(form, tmp_path):
    model = FORMS[form]
    chain, resumed = start(model), start(model)
    chain.start_summary(np.full((2, model.count), 0.3))
    chain.run(5)
    np.savez(tmp_path / "state.npz", **chain.state())
    with np.load(tmp_path / "state.npz") as saved:
        resumed.restore(saved)
    np.testing.assert_equal(resumed.run(4), chain.run(4))
    np.testing.assert_equal(resumed.state(), chain.state())
    assert (resumed.sweeps, resumed.recorded) == (9, 9)


@pytest.mark.parametrize("offsets", [{}, OFFSETS])
def test_summaries_and_traces_equal_those_of_stored_draws(offsets):
    model = Model((21, 18, 3), missing=0.1, **offsets)
    chain, thresholds = start(model), np.array([[0.1, 0.2, 0.3], [1.0, 0.5, 0.0]])
    chain.start_summary(thresholds)
    weights = []
    for _ in range(40):
        traces = {name: trace[0] for name, trace in chain.run(1).items()}
        centre = chain["activities"].mean(axis=1) * bool(offsets)
        scale = np.sqrt(((chain["activities"] - centre[:, None]) ** 2).mean(axis=1))
        weights.append(chain["weights"] * scale)
    expected = {
        "weight_mean": np.mean(weights, axis=0),
        "weight_variance": np.var(weights, axis=0),
        "exceedances": (np.abs(weights)[:, None] > thresholds[:, None]).sum(axis=0),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(chain[name], values, atol=1e-4, err_msg=name)
    expected_traces = {
        "tau": chain["tau"],
        "slab_variance": chain["slab_variance"],
        "strength": np.linalg.norm(weights[-1], axis=0),
        "activity_centre": centre,
        "activity_scale": scale,
        "residual_variance": np.mean((chain["data"] - model.fitted(chain))[~model.missing] ** 2),
    }
    assert traces.keys() == expected_traces.keys()
    for name, values in expected_traces.items():
        np.testing.assert_allclose(traces[name], values, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("kept", [[3, 0], []])
def test_keep_slices_every_array(kept):
    chain = start(Model((9, 7, 5), groups=[0, 0, 1, 1, 2, 2, 2], **EVERYTHING))
    chain.start_summary(np.ones((2, 5)))
    chain.run(2)
    before = chain.state()
    chain.keep(np.array(kept, int))
    for name, array in before.items():
        np.testing.assert_equal(
            chain.state()[name], array.take(kept, array.shape.index(5)) if 5 in array.shape else array
        )
    assert chain.run(2)["tau"].shape == (2, len(kept))


def test_orthogonality_does_not_drift():
    chain = start(Model((30, 9, 8), orthogonal=True, sigma=0.01))
    chain.run(1000)
    np.testing.assert_allclose(chain["activities"] @ chain["activities"].T, 9 * np.eye(8), atol=1e-4)


def test_collapsed_move_empties_surplus_components_sooner():
    rng = np.random.default_rng(0)
    data = rng.standard_normal((1000, 20))
    begin = {"data": data, "weights": rng.normal(0, 0.2, (1000, 4)), "activities": rng.standard_normal((4, 20))}
    with_move, without = (small_chain(**begin, tau0=1e-3, collapse_period=n).run(40)["tau"][-1] for n in (1, 0))
    assert np.median(with_move) < np.median(without) / 3


def test_interrupt_stops_between_sweeps():
    chain, uninterrupted = small_chain(), small_chain()
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            chain.run(2_000_000)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert 0 < chain.sweeps < 2_000_000
    uninterrupted.run(chain.sweeps)
    np.testing.assert_equal(chain.state(), uninterrupted.state())


def test_running_chain_releases_the_gil_and_refuses_other_calls():
    chain = small_chain()
    runner = threading.Thread(target=chain.run, args=(20_000,))
    runner.start()
    with pytest.raises(RuntimeError, match="in use"):
        while runner.is_alive():
            assert chain.components == 2
    runner.join()
    assert chain.sweeps == 20_000


def test_layout_and_type_of_arrays_do_not_matter():
    data = np.arange(12).reshape(4, 3)
    unaligned = np.frombuffer(b"\0" + data.T.astype(np.float32).tobytes(), np.float32, offset=1).reshape(3, 4).T
    forms = [data.tolist(), np.asfortranarray(data, ">f8"), np.repeat(data[::-1], 2, axis=1)[::-1, ::2], unaligned]
    for form in forms:
        np.testing.assert_equal(small_chain(data=form).run(2), small_chain(data=data).run(2))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data": np.ones(4)}, "2 dimensions"),
        ({"data": np.ones((0, 3))}, "empty"),
        ({"data": np.full((4, 3), np.inf)}, "infinite"),
        ({"weights": np.ones((3, 2))}, "length 4"),
        ({"weights": np.full((4, 2), np.nan)}, "finite"),
        ({"activities": np.ones((3, 2))}, "length 2"),
        ({"activities": -np.ones((2, 3)), "positive": "activities"}, "negative"),
        ({"tau0": 0}, "tau0"),
        ({"sigma": np.nan}, "sigma"),
        ({"slab": (2, -1)}, "slab"),
        ({"noise": "each"}, "noise"),
        ({"noise_prior": (0, 1)}, "noise_prior"),
        ({"gene_offset_sd": -1}, "gene_offset_sd"),
        ({"sample_offset_sd": np.nan}, "sample_offset_sd"),
        ({"degrees_of_freedom": 0.5}, "degrees_of_freedom"),
        ({"positive": "both"}, "positive"),
        ({"groups": [0, 1]}, "each sample"),
        ({"groups": [0, -1, 1]}, "at least 0"),
        ({"groups": [0, 1, 2**40]}, "below 3"),
        ({"groups": [0, 0, 1], "positive": "activities"}, "pooled"),
        ({"orthogonal": True, "positive": "weights"}, "combined"),
        ({"orthogonal": True, "weights": np.ones((4, 3)), "activities": np.eye(3)}, "fewer components"),
        ({"team_size": 0}, "team_size"),
        ({"collapse_period": -1}, "collapse_period"),
    ],
)
def test_bad_construction_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        small_chain(**changes)


@pytest.mark.parametrize(
    ("method", "arguments", "error"),
    [
        ("run", (-1,), ValueError),
        ("run", (2**62,), ValueError),
        ("run", (1, 0), ValueError),
        ("apply", ("jump",), ValueError),
        ("keep", ([2],), ValueError),
        ("keep", ([-1],), ValueError),
        ("keep", ([0, 0],), ValueError),
        ("keep", ([0.5],), TypeError),
        ("start_summary", (np.ones(2),), ValueError),
        ("start_summary", (np.ones((1, 3)),), ValueError),
        ("start_summary", (np.ones((100, 2)),), ValueError),
        ("__getitem__", ("gene_offsets",), KeyError),
        ("__setitem__", ("tau", [1, 2, 3]), ValueError),
        ("__setitem__", ("tau", 0), ValueError),
        ("__setitem__", ("floor", -1), ValueError),
        ("__setitem__", ("data", np.nan), ValueError),
        ("__setitem__", ("weights", "text"), TypeError),
        ("restore", ({"sweeps": -1},), ValueError),
        ("restore", ({"weights": np.ones((4, 3))},), ValueError),
        ("restore", ({"thresholds": np.ones((1, 2))},), KeyError),
        ("restore", (3,), TypeError),
    ],
)
def test_bad_call_is_refused_and_leaves_a_working_chain(method, arguments, error):
    chain = small_chain()
    with pytest.raises(error):
        getattr(chain, method)(*arguments)
    assert np.isfinite(chain.run(1)["tau"]).all()


@given(st.data(), st.sampled_from(list(FORMS)))
def test_extreme_values_give_finite_draws_or_an_error(data, form):
    chain = start(FORMS[form])
    sizes = st.sampled_from([1e-44, 1e-30, 1.0, 1e30, 3e38])
    names = sorted({"data", *chain.state()} - {"sweeps"})
    for name in data.draw(st.lists(st.sampled_from(names), min_size=1, max_size=3)):
        chain[name] = data.draw(arrays.arrays(float, chain[name].shape, elements=sizes))
    try:
        chain.run(3)
    except OverflowError as error:
        assert "single precision" in str(error)
    else:
        assert np.isfinite(chain["weights"]).all() and np.isfinite(chain["activities"]).all()


@given(arrays.arrays(np.float32, st.tuples(*[st.integers(0, 40)] * 2), elements=st.floats(-6e4, 6e4, width=32)))
def test_halves_round_as_in_numpy(values):
    for layout in (values, values.T, values * np.float32(1e-9)):
        np.testing.assert_array_equal(ica.to_half(layout), layout.astype(np.float16), strict=True)
