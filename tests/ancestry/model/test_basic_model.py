import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given
from hypothesis import strategies as st

from reference import ancestry as twin
from unbraid import InputError
from unbraid.ancestry import decode, emission_table, equilibrium, transition_matrix

pytestmark = pytest.mark.kernel
seeds = st.integers(0, 2**32)
priors = st.tuples(st.floats(0.01, 2), st.floats(0.01, 2))


def random_data(rng, targets, sites, sources):
    ancestral, derived = rng.integers(0, rng.choice([3, 50]), (2, sites, sources))
    return rng.integers(-1, 3, (targets, sites)), ancestral, derived, rng.dirichlet(np.full(sources, 5)).tolist()


def twin_emissions(genotypes, ancestral, derived, prior=(0.1, 0.1)):
    states = twin.states(ancestral.shape[1])
    rows = zip(genotypes.tolist(), ancestral.tolist(), derived.tolist(), strict=True)
    return [[twin.emission(g, state, a, d, prior) for state in states] for g, a, d in rows]


@given(seeds, st.integers(2, 8), priors)
def test_tables_match_the_twin(seed, sources, prior):
    _, ancestral, derived, shares = random_data(np.random.default_rng(seed), 1, 4, sources)
    table, matrix = emission_table(ancestral, derived, prior), transition_matrix(shares, 50)
    for genotype in range(3):
        assert np.allclose(table[..., genotype], twin_emissions(np.full(4, genotype), ancestral, derived, prior))
    assert np.allclose(matrix, twin.basic_transitions(shares, 50))
    assert np.allclose(equilibrium(shares), twin.equilibrium(shares))
    assert np.allclose(equilibrium(shares) @ matrix, equilibrium(shares))


def test_two_sources_give_the_closed_form():
    minor, major = 1 / 100, 0.03 / 0.97 / 100
    off_diagonal = np.array([[0, 2 * major, major**2], [minor, 0, major], [minor**2, 2 * minor, 0]])
    assert np.allclose(transition_matrix([0.97, 0.03], 100), off_diagonal + np.diag(1 - off_diagonal.sum(axis=1)))


@given(seeds, st.integers(2, 4), st.integers(1, 300), st.integers(1, 11), priors)
def test_posteriors_match_the_twin_and_restart_at_chromosomes(seed, sources, sites, targets, prior):
    rng = np.random.default_rng(seed)
    genotypes, ancestral, derived, shares = random_data(rng, targets, sites, sources)
    chrom = np.sort(rng.integers(0, 3, sites))
    found = decode(genotypes, ancestral, derived, proportions=shares, tract_length=40, prior=prior, chrom=chrom)
    for part in (chrom == label for label in set(chrom)):
        emissions = twin_emissions(genotypes[-1, part], ancestral[part], derived[part], prior)
        matrices = [twin.basic_transitions(shares, 40)] * len(emissions)
        assert np.allclose(
            found[-1, part], twin.forward_backward(twin.equilibrium(shares), matrices, emissions)[0], atol=1e-5
        )


def hmmlearn_posterior(genotypes, ancestral, derived, shares, tract_length):
    emissions = emission_table(ancestral, derived)[np.arange(len(genotypes)), :, genotypes]
    peer = CategoricalHMM(n_components=emissions.shape[1], n_features=len(genotypes), implementation="scaling")
    peer.startprob_, peer.transmat_ = equilibrium(shares), transition_matrix(shares, tract_length)
    # Each site is its own symbol, and one more takes up the rest of each state's probability.
    scaled = np.where(genotypes >= 0, emissions.T, 1) / (len(genotypes) + 1)
    peer.emissionprob_ = np.column_stack([scaled, 1 - scaled.sum(axis=1)])
    peer.n_features += 1
    return peer.predict_proba(np.arange(len(genotypes))[:, None])


@pytest.mark.parametrize(
    ("sources", "sites", "tract_length"),
    [(2, 1_000_000, 1000), (2, 1_000_000, 100_000), (8, 5000, 100), (16, 300, 100)],
)
def test_posteriors_match_hmmlearn(sources, sites, tract_length):
    rng = np.random.default_rng(sources)
    frequency = rng.beta(0.5, 0.5, sites)
    genotypes = np.where(rng.random(sites) < 0.3, -1, rng.binomial(2, frequency))
    derived = rng.binomial(10, frequency[:, None], (sites, sources))  # alike sources: the memory is long
    shares = rng.dirichlet(np.full(sources, 5))
    found = decode([genotypes], 10 - derived, derived, proportions=shares, tract_length=tract_length)[0]
    assert np.abs(found - hmmlearn_posterior(genotypes, 10 - derived, derived, shares, tract_length)).max() < 1e-4


def test_results_do_not_depend_on_threads_or_other_targets():
    rng = np.random.default_rng(0)
    genotypes, ancestral, derived, shares = random_data(rng, 19, 3000, 3)
    options = {"proportions": shares, "tract_length": 100, "chrom": np.sort(rng.integers(0, 11, 3000))}
    together = decode(genotypes, ancestral, derived, threads=1, **options)
    assert np.array_equal(together, decode(genotypes, ancestral, derived, threads=5, **options))
    apart = [decode(row[None], ancestral, derived, **options)[0] for row in genotypes]
    assert np.array_equal(together, apart)


@pytest.mark.parametrize("shares", [(0.9, 0.1), (0.5, 0.2, 0.3), (0.5, 0, 0.5)])
def test_few_long_chromosomes_are_decoded_in_pieces_to_the_same_result(shares):
    rng = np.random.default_rng(0)
    genotypes, ancestral, derived, _ = random_data(rng, 8, 12_001, len(shares))
    genotypes[:, 3000:6000] = -1  # what is known must cross many cuts
    options = {"proportions": shares, "tract_length": 2000, "chrom": np.arange(12_001) >= 11_000}
    in_pieces = decode(genotypes[:2], ancestral, derived, threads=1, **options)
    assert np.allclose(in_pieces, decode(genotypes, ancestral, derived, **options)[:2], atol=2e-5)
    assert np.array_equal(in_pieces, decode(genotypes[:2], ancestral, derived, threads=3, **options))


@given(seeds, st.sampled_from([1, 8, 9]), st.sampled_from(["genotypes", "ancestral", "derived"]), st.booleans())
def test_the_kernel_finds_a_value_out_of_range_anywhere(seed, targets, name, too_low):
    rng = np.random.default_rng(seed)
    genotypes, ancestral, derived, shares = random_data(rng, targets, 300, 2)
    arrays = {"genotypes": np.int8(genotypes), "ancestral": np.int32(ancestral), "derived": np.int32(derived)}
    row, column = rng.integers(arrays[name].shape)
    arrays[name][row, column] = value = -2 if too_low else 3 if name == "genotypes" else 10**9 + 1
    with pytest.raises(InputError, match=rf"{name}\[{row}, {column}\] is {value};"):
        decode(**arrays, proportions=shares, tract_length=50, chrom=np.arange(300) // 170)


@pytest.mark.parametrize("sites", [400, 6000])
def test_extreme_counts_and_an_absent_source_stay_finite(sites):
    genotypes, ancestral = np.tile([0, 2], (1, sites // 2)), np.full((sites, 3), 10**9)
    found = decode(genotypes, ancestral, 0 * ancestral, proportions=[0.5, 0, 0.5], tract_length=1e6, prior=1e-6)
    assert np.allclose(found.sum(axis=2), 1, atol=1e-4)
    assert not found[..., [1, 3, 4]].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"genotypes": [[0, 3]]}, r"genotypes\[0, 1\] is 3"),
        ({"genotypes": [[0, np.nan]]}, r"genotypes\[0, 1\] is nan"),
        ({"genotypes": [[0, 1, 2]]}, "3 sites and the counts have 2"),
        ({"genotypes": [0, 1]}, r"\[targets, sites\]"),
        ({"derived": [[0, 1], [-1, 0]]}, r"derived\[1, 0\] is -1"),
        ({"proportions": [0.5, 0.2]}, "sum to 1"),
        ({"proportions": [0.5, 0.3, 0.2]}, "there are 2 sources"),
        ({"proportions": [0, 1]}, "Put another source last"),
        ({"tract_length": 1.5}, "too short"),
        ({"prior": 0}, "--prior"),
        ({"chrom": [1]}, "one label for each"),
    ],
)
def test_bad_input_is_explained(change, message):
    counts = [[1, 1], [2, 0]]
    good = {"genotypes": [[0, 1]], "ancestral": counts, "derived": counts, "proportions": [0.9, 0.1], "tract_length": 9}
    with pytest.raises(InputError, match=message):
        decode(**good | change)
