"""Settle each sample's ploidy and sex, from the options, the files and the data, in that order."""

from dataclasses import dataclass

from unbraid.ancestry.cohort import Kind, Sex
from unbraid.ancestry.io import ploidy
from unbraid.ancestry.io.dataset import Dataset
from unbraid.ancestry.io.genomes import reads_at_sites
from unbraid.ancestry.io.layout import Layout, haploid_in_males
from unbraid.ancestry.io.options import ReadOptions
from unbraid.ancestry.io.selection import Selection
from unbraid.errors import InputError
from unbraid.wording import listing

_CALLS_TO_EXPECT_REFERENCE = 200

_NO_CALLS = "There is no call at any site for {}, so its painting is only the prior."
_SEX_UNKNOWN = "The sex of {} is not known, so X is painted as diploid. Give --sex, or a column 'sex' in --populations."
_NOT_MALE = "X is heterozygous too often for a male in {}, and is treated as diploid. Check the sex, or --species."
_HETEROZYGOTES_LOST = "The heterozygous calls of {} count as missing, because they were declared pseudo-haploid."


@dataclass(frozen=True)
class Profile:
    kind: Kind
    sex: Sex


type Profiles = dict[tuple[Dataset, int], Profile]


def profile_samples(selection: Selection, layout: Layout, options: ReadOptions) -> tuple[Profiles, list[str]]:
    """A profile for each sample in use, and warnings."""
    profiler = _Profiler(selection, layout, options)
    profiler.refuse_idle_options()
    for dataset in layout.views:
        profiler.add_dataset(dataset)
    if len(empty := profiler.flagged.get(_NO_CALLS, [])) == len(selection.targets):
        raise InputError(f"{selection.inputs[0].name}: there is no data for {listing(empty)}. Choose another --target.")
    return profiler.profiles, [message.format(listing(names)) for message, names in profiler.flagged.items()]


class _Profiler:
    def __init__(self, selection: Selection, layout: Layout, options: ReadOptions) -> None:
        self.selection, self.layout, self.options = selection, layout, options
        self.profiles: Profiles = {}
        self.flagged: dict[str, list[str]] = {}  # for each warning, the samples that it is about
        self._on_x = layout.haploid_in_males
        self._targets = {(target.dataset, target.sample): target.name for target in selection.targets}

    def refuse_idle_options(self) -> None:
        if not self._on_x.any():
            self.options.refuse("sex", "no site is on X outside the pseudo-autosomal regions")
        if "X" not in self.layout.sites.spans():
            self.options.refuse("par", "no site is on X")
        if all(dataset.evidence(sample) != "calls" for dataset, sample in self._targets):
            self.options.refuse("ploidy", "the targets are reads or likelihoods, not calls")
        if not any(group.samples for group in self.selection.groups):
            self.options.refuse("source_ploidy", "the sources are allele counts")

    def add_dataset(self, dataset: Dataset) -> None:
        # All of the file is judged, because a small region of a diploid genome may well lack heterozygotes.
        own = self.layout.usable[dataset]
        on_x = haploid_in_males(own, self.layout.karyotype, self.options)
        samples = self.selection.samples_in(dataset)
        called = [sample for sample in samples if dataset.evidence(sample) == "calls"]
        elsewhere = ploidy.tally_enough_calls(dataset, called, own.rows[~on_x])
        x_tallies = ploidy.tally_calls(dataset, called, own.rows[on_x])
        for sample in samples:
            if sample in elsewhere:
                profile = self._profile_calls(dataset, sample, elsewhere[sample], x_tallies[sample])
            elif dataset.evidence(sample) == "reads":
                profile = Profile("reads", self._stated_sex(dataset, sample) or self._sex_of_reads(dataset, sample))
            else:
                profile = Profile("likelihoods", self._stated_sex(dataset, sample) or "unknown")
            self.profiles[dataset, sample] = profile
            if profile.sex == "unknown" and self._on_x.any() and (dataset, sample) in self._targets:
                self._flag(_SEX_UNKNOWN, dataset, sample)

    def _profile_calls(self, dataset: Dataset, sample: int, elsewhere: ploidy.Tally, on_x: ploidy.Tally) -> Profile:
        name, is_target = self._name(dataset, sample), (dataset, sample) in self._targets
        if is_target:
            self._check_target_calls(dataset, sample, elsewhere, on_x)
        stated = self.options.ploidy if is_target else self.options.source_ploidy
        if stated == "auto" and name in self.selection.populations.pseudo_haploid:
            stated = "pseudo-haploid"
        if stated == "pseudo-haploid" and elsewhere.heterozygous:
            self._flag(_HETEROZYGOTES_LOST, dataset, sample)
        sex = self._stated_sex(dataset, sample)
        only_x = elsewhere.rarer_homozygous + elsewhere.heterozygous + elsewhere.single == 0
        seen = on_x if only_x and sex != "male" and not on_x.single else elsewhere
        found = not on_x.heterozygous and ploidy.is_pseudo_haploid(seen, name)
        pseudo_haploid = found if stated == "auto" else stated == "pseudo-haploid"
        seen_sex = "unknown" if pseudo_haploid else ploidy.sex_from_calls(on_x)
        if sex == "male" and seen_sex == "female" and not (is_target and self.options.sex == "male"):
            if self._on_x.any():
                self._flag(_NOT_MALE, dataset, sample)
            sex = None
        return Profile("pseudo-haploid" if pseudo_haploid else "diploid", sex or seen_sex)

    def _check_target_calls(self, dataset: Dataset, sample: int, elsewhere: ploidy.Tally, on_x: ploidy.Tally) -> None:
        if elsewhere == on_x == ploidy.Tally():
            self._flag(_NO_CALLS, dataset, sample)
        alone = dataset is not self.selection.panel and len(dataset.samples) == 1
        varied = min(elsewhere.heterozygous, elsewhere.second_homozygous) >= _CALLS_TO_EXPECT_REFERENCE
        if alone and varied and not elsewhere.first_homozygous:
            raise InputError(
                f"{dataset.name}: no genotype is homozygous for REF, so the file lists only variants, and painting "
                "it would be biased. Call genotypes at all of the reference's sites, or give the BAM file."
            )

    def _stated_sex(self, dataset: Dataset, sample: int) -> Sex | None:
        if (dataset, sample) in self._targets and self.options.sex != "auto":
            return "male" if self.options.sex == "male" else "female"
        stated = self.selection.populations.sexes.get(self._name(dataset, sample)), dataset.samples[sample].sex
        return next((sex for sex in stated if sex in ("male", "female")), None)

    def _sex_of_reads(self, dataset: Dataset, sample: int) -> Sex:
        if not self._on_x.any():
            return "unknown"
        return ploidy.sex_from_depth(reads_at_sites(self.layout.views[dataset], sample), self._on_x)

    def _name(self, dataset: Dataset, sample: int) -> str:
        return self._targets.get((dataset, sample), dataset.samples[sample].name)

    def _flag(self, message: str, dataset: Dataset, sample: int) -> None:
        self.flagged.setdefault(message, []).append(self._name(dataset, sample))
