"""Plant a truth with `simulate`, and recover it."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from unbraid import InputError
from unbraid.ancestry import cohort_from_arrays, decode, read_cohort, simulate
from unbraid.ancestry.cohort import ReadCounts
from unbraid.ancestry.model import ModelSettings, decode_targets, fit_model, population, state_copies


def painted(cohort, paths=0, **settings):
    fitted = fit_model(cohort, ModelSettings(**settings), threads=1)
    return fitted, decode_targets(cohort, fitted, range(len(cohort.targets)), paths=paths, threads=1)


def accuracy(decoded, states):
    return np.mean([one.posterior.argmax(axis=0) == row for one, row in zip(decoded, states, strict=True)])


def covers(estimate, truth):
    return estimate.lower <= truth <= estimate.upper


def with_genotypes(truth, genotypes, **options):
    sites, sources = truth.cohort.sites, truth.cohort.sources
    options = {"chrom": sites.chromosome_index + 1} | options
    return cohort_from_arrays(genotypes, sources.ancestral, sources.derived, pos=sites.pos, cm=sites.cm, **options)


@pytest.fixture(scope="module")
def truth():
    return simulate(missing=0.1, error=0.002)


@pytest.fixture(scope="module")
def painting(truth):
    return painted(truth.cohort, paths=2)


def test_recovers_the_pulse_and_each_genome(truth, painting):
    fitted, decoded = painting
    fit = fitted.populations["T"]
    assert fitted.describe()["evidence"] == "haplotypes"
    assert not fitted.warnings
    assert covers(fit.proportions[1], 0.2)
    assert 13 < fit.generations.value < 28
    assert accuracy(decoded, truth.states) > 0.96
    assert np.allclose([one.proportions[1].value for one in decoded], truth.proportions[:, 1], atol=0.02)


def test_haplotypes_beat_frequencies(truth, painting):
    fitted, decoded = painted(truth.cohort, evidence="frequencies")
    assert fitted.describe()["evidence"] == "allele frequencies"
    assert 0.93 < accuracy(decoded, truth.states) < accuracy(painting[1], truth.states)


def test_tracts_and_paths_agree_with_the_posterior(truth, painting):
    one = painting[1][0]
    viterbi, *sampled = (runs.state.repeat(runs.stop - runs.start) for runs in (one.viterbi, *one.sampled_paths))
    copies, tracts = np.zeros((len(viterbi), 2), int), one.tracts
    for start, stop, source, count, confidence in zip(
        tracts.start, tracts.stop, tracts.source, tracts.copies, tracts.confidence, strict=True
    ):
        copies[start:stop, source] = count
        agreeing = one.posterior[state_copies(2)[:, source] == count, start:stop].sum(axis=0)
        assert confidence == pytest.approx(agreeing.mean(), abs=1e-4)
    assert np.array_equal(copies, state_copies(2)[viterbi])
    assert set(truth.cohort.sites.offsets[:-1]) <= set(tracts.start)
    assert 0.85 < (sampled[0] == sampled[1]).mean() < 1


def test_results_do_not_depend_on_threads_batches_or_pickling(truth, painting):
    fitted = pickle.loads(pickle.dumps(fit_model(truth.cohort, threads=3)))
    (alone,), together = decode_targets(truth.cohort, fitted, [2], paths=2, threads=3), painting[1][2]
    assert fitted.populations == painting[0].populations
    assert (alone.proportions, alone.log_likelihood) == (together.proportions, together.log_likelihood)
    assert np.array_equal(alone.posterior, together.posterior)
    assert np.array_equal(alone.sampled_paths[1].start, together.sampled_paths[1].start)


@pytest.mark.parametrize(
    ("fst", "generations", "kept"),
    [(0.8, 1200, True), (0.8, 5000, False), (0.02, 1200, False)],
    ids=["archaic", "archaic-by-descent", "close-sources"],
)
def test_weak_admixture_stands_only_if_its_tracts_are_too_long_for_descent(fst, generations, kept, monkeypatch):
    fit_pulse = population.fit_pulse

    def fading(hmm, proportions, date, start, doubt):
        """Finds 2% at first, and a twentieth of that under stricter weights."""
        share = 0.001 if discounts[-1] > discounts[0] or scales[-1] > 2 * scales[0] else 0.02
        return fit_pulse(hmm, (1 - share, share), generations)

    def weighing(values, observed, windows, scale, discount, threads):
        scales.append(scale)
        discounts.append(discount)
        return weigh(values, observed, windows, scale, discount, threads)

    scales, discounts, weigh = [], [], population.weigh
    monkeypatch.setattr(population, "weigh", weighing)
    monkeypatch.setattr(population, "fit_pulse", fading)
    fit = painted(simulate(fst=fst, targets=1).cohort, evidence="frequencies")[0].populations["T"]
    assert fit.proportions[1].value == (0.02 if kept else 0)


def test_sparse_archaic_evidence_from_frequencies_is_discounted():
    def discount(**options):
        return painted(simulate(targets=1, **options).cohort, evidence="frequencies")[0].populations["T"].discount

    assert 1 < discount(fst=0.8, missing=0.95) < 1.15
    assert discount(fst=0.8) == discount(fst=0.1, missing=0.95) == discount(fst=0.8, missing=0.95, block_cm=0) == 1


def test_fixed_values_are_used(truth, painting):
    fitted, decoded = painted(truth.cohort, proportions=(0.5, 0.5), generations=500, linkage_scale=0.1)
    fit = fitted.populations["T"]
    assert (fit.generations.value, fit.generations.status, fit.linkage_scale) == (500, "fixed", 0.1)
    assert decoded[0].proportions[1].value > painting[1][0].proportions[1].value + 0.1


def test_basic_model_equals_decode(truth):
    cohort = truth.cohort
    _, decoded = painted(cohort, model="basic", prior=(0.2, 0.4), tract_length=300)
    options = {
        "proportions": (0.97, 0.03),
        "tract_length": 300,
        "prior": (0.2, 0.4),
        "chrom": cohort.sites.chromosome_index,
    }
    expected = decode(cohort.calls([0]), cohort.sources.ancestral, cohort.sources.derived, **options)
    assert np.allclose(decoded[0].posterior.T, expected[0], atol=1e-4)


def test_which_allele_is_called_derived_does_not_matter_if_unpolarised(truth):
    calls, sources = truth.cohort.calls([0]), truth.cohort.sources
    swapped = replace(truth.cohort, sources=replace(sources, ancestral=sources.derived, derived=sources.ancestral))
    first = painted(with_genotypes(truth, calls))[1][0]
    second = painted(with_genotypes(replace(truth, cohort=swapped), np.where(calls < 0, -1, 2 - calls)))[1][0]
    assert np.allclose(first.posterior, second.posterior, atol=0.01)


def test_unadmixed_targets_have_no_date():
    fitted, decoded = painted(simulate(proportions=(1, 0), sites=20_000).cohort)
    fit = fitted.populations["T"]
    assert (fit.proportions[1].status, fit.generations.value) == ("at bound", None)
    assert "No admixture" in fitted.warnings[0]
    assert max(one.proportions[1].value for one in decoded) < 0.005


def test_a_genome_unlike_its_population_gets_its_own_proportions():
    mixed, pure = (simulate(proportions=shares, generations=300, fst=0.3) for shares in ((0.6, 0.4), (1, 0)))
    _, decoded = painted(with_genotypes(mixed, np.vstack([mixed.cohort.calls(range(4)), pure.cohort.calls([0])])))
    assert decoded[0].proportions[1].value == pytest.approx(mixed.proportions[0, 1], abs=0.05)
    assert decoded[4].proportions[1].value < 0.03


def test_sources_that_barely_separate_are_flagged():
    fitted, _ = painted(simulate(fst=0.05, source_genomes=1, sites=20_000).cohort)
    assert "barely separate" in fitted.warnings[0]
    assert covers(fitted.populations["T"].proportions[1], 0.2)


def test_male_x_is_haploid(truth):
    chrom = np.array(["1", "2", "3", "X"])[truth.cohort.sites.chromosome_index]
    cohort = with_genotypes(truth, truth.cohort.calls([0]), chrom=chrom, sex="male")
    haploid = cohort.sites.haploid_in_males
    for model in ("default", "basic"):
        one = painted(cohort, model=model)[1][0]
        assert haploid.any()
        assert one.posterior[1, haploid].max() == 0 < one.posterior[1, ~haploid].max()
        assert np.array_equal(one.tracts.haploid, haploid[one.tracts.start])
        assert (one.tracts.copies[one.tracts.haploid] == 1).all()


def test_a_target_in_a_source_does_not_copy_itself(truth):
    cohort = truth.cohort
    member = replace(cohort.targets[0], name=cohort.sources.members[0][0], in_source=0)
    inside = replace(cohort, targets=(member,), target_reader=cohort.member_reader)
    cheating = replace(inside, targets=(replace(member, in_source=None),))
    fixed = {"proportions": (0.8, 0.2), "generations": 20}
    fair, unfair = (painted(each, **fixed)[1][0] for each in (inside, cheating))
    assert fair.log_likelihood < 1.5 * unfair.log_likelihood < 0
    assert fair.proportions[0].value > 0.98


class SoftCalls:
    def __init__(self, reader):
        self.calls = reader.calls

    def likelihoods(self, sample):
        return np.float32([[1, 0.2, 0], [0.1, 1, 0.1], [0, 0.2, 1], [1, 1, 1]])[self.calls([sample])[0]]


def test_genotype_likelihoods_paint_like_calls(truth, painting):
    targets = tuple(replace(target, kind="likelihoods") for target in truth.cohort.targets)
    _, decoded = painted(replace(truth.cohort, targets=targets, target_reader=SoftCalls(truth.cohort.target_reader)))
    assert decoded[0].observed_sites == painting[1][0].observed_sites
    assert accuracy(decoded, truth.states) > 0.95


def test_eight_sources():
    truth = simulate(
        proportions=[1 / 8] * 8, generations=10, fst=0.4, source_genomes=5, sites=6000, chromosomes=2, targets=1
    )
    assert accuracy(painted(truth.cohort)[1], truth.states) > 0.8


@pytest.mark.parametrize("sites", [1, 2, 50])
@pytest.mark.parametrize("missing", [0, 1])
@pytest.mark.parametrize("depth", [None, 1])
def test_next_to_no_data_gives_finite_results(sites, missing, depth):
    _, decoded = painted(simulate(sites=sites, chromosomes=1, missing=missing, depth=depth, targets=1).cohort)
    assert np.allclose(decoded[0].posterior.sum(axis=0), 1, atol=1e-4)
    assert all(0 <= share.lower <= share.value <= share.upper <= 1 for share in decoded[0].proportions)


def test_contamination_and_error_come_from_deep_reads():
    truth = simulate(depth=3, contamination=0.15, error=0.01, targets=1, sites=20_000, block_cm=0)
    decoded = painted(truth.cohort)[1]
    (reads,) = decoded[0].read_classes
    assert reads.contamination.value == pytest.approx(0.15, abs=0.03)
    assert reads.error.value == pytest.approx(0.01, abs=0.004)
    assert accuracy(decoded, truth.states) > 0.93


def test_shallow_reads_give_no_contamination_figure():
    cohort = simulate(depth=0.1, contamination=0.1, targets=1).cohort
    one = painted(cohort)[1][0]
    assert one.read_classes[0].contamination.value is None
    assert "cannot be identified" in one.warnings[0]
    assert painted(cohort, contamination=0.1)[1][0].read_classes[0].contamination.status == "fixed"


class TwoClasses:
    """Single reads: clean and deaminated at even sites, contaminated at odd ones."""

    def __init__(self, clean, dirty):
        self.calls = clean.calls
        first, second = clean.reads(0), dirty.reads(0)
        site = np.intersect1d(
            first.site[first.ancestral + first.derived == 1], second.site[second.ancestral + second.derived == 1]
        )
        derived = np.where(site % 2, *(each.derived[np.searchsorted(each.site, site)] for each in (second, first)))
        self._reads = ReadCounts(("deam", "nodeam"), (True, False), site, site % 2, 1 - derived, derived)

    def reads(self, sample):
        return self._reads


def test_deaminated_reads_anchor_the_contamination():
    options = {"depth": 1, "targets": 1, "sites": 100_000, "fst": 0.5, "source_genomes": 5, "block_cm": 0}
    clean, dirty = (simulate(contamination=share, **options).cohort for share in (0, 0.3))
    one = painted(replace(dirty, target_reader=TwoClasses(clean, dirty)))[1][0]
    assert one.read_classes[1].contamination.value == pytest.approx(0.3, abs=0.05)
    assert "assumption" in one.warnings[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tract_length": 100}, "only to --model basic"),
        ({"model": "basic", "generations": 10}, "only to --model default"),
        ({"generations": float("nan")}, "give a number"),
        ({"proportions": (0.2, 0.3, 0.5)}, "there are 2 sources"),
        ({"contamination": 0.1}, "needs --contaminant"),
        ({"evidence": "guess"}, "--evidence is"),
    ],
)
def test_settings_that_cannot_apply_are_refused(truth, settings, message):
    with pytest.raises(InputError, match=message):
        painted(truth.cohort, **settings)


def test_oase_and_its_controls(shared_data):
    def paint_one(target, neanderthal="Altai.DG+Vindija.DG"):
        cohort = read_cohort(
            shared_data / "oase/oase.geno", target=[target], source=["AFR=Yoruba.DG", f"NEA={neanderthal}"]
        )
        fitted, (one,) = painted(cohort)
        return cohort.sites.pos / 1e6, next(iter(fitted.populations.values())), one

    mb, fit, oase = paint_one("Oase1_d")
    inside, called = ((mb > 0.2) & (mb < 27.5)) | ((mb > 90) & (mb < 114.4)), oase.posterior[0] < 0.5
    assert called[inside].mean() > 0.95
    assert called[~inside].mean() < 0.03
    assert 2 < fit.generations.value < 12
    assert paint_one("Vindija.DG", "Altai.DG")[2].proportions[1].value > 0.98
    assert paint_one("S_Yoruba-1.DG")[2].proportions[1].value < 0.001
