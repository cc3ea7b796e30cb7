"""Fits the model to a cohort, reading a bounded number of each population's targets."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from unbraid.ancestry.cohort import Cohort
from unbraid.ancestry.model.basic import transition_matrix
from unbraid.ancestry.model.calibration import calibrate
from unbraid.ancestry.model.chain import PerSite
from unbraid.ancestry.model.evidence import Evidence, EvidenceModel
from unbraid.ancestry.model.frequencies import FixedPrior, fit_shared_prior
from unbraid.ancestry.model.haplotypes import phase_sources
from unbraid.ancestry.model.linkage import LinkageCurve, measure_linkage
from unbraid.ancestry.model.population import PopulationFit, fit_population
from unbraid.ancestry.model.reads import ReadModel
from unbraid.ancestry.model.results import Estimate
from unbraid.ancestry.model.sampling import evenly_spaced
from unbraid.ancestry.model.separation import POOR_SEPARATION, separation
from unbraid.ancestry.model.settings import (
    BASIC_PRIOR,
    BASIC_PROPORTIONS,
    BASIC_TRACT_LENGTH,
    ModelSettings,
    checked_prior,
    checked_proportions,
)
from unbraid.ancestry.model.states import state_pairs
from unbraid.ancestry.model.windows import cut_windows
from unbraid.errors import InputError
from unbraid.executor import Executor
from unbraid.resources import require_memory, thread_count
from unbraid.threads import together
from unbraid.wording import listing

_FITTED_EMISSIONS = 12_000_000  # numbers held for one population: about eight whole genomes with two sources
_MOST_TARGETS_FITTED = 64

type _Pack = dict[str, list[int]]  # by population, the targets to fit it on


@dataclass(frozen=True)
class FittedModel:
    """All that `decode_targets` needs besides the cohort. It can be pickled, and does not grow with the cohort."""

    evidence: EvidenceModel
    populations: Mapping[str, PopulationFit]
    warnings: tuple[str, ...] = ()
    gathered: Evidence | None = None  # of every target in order, if the cohort is so small that the fit saw it whole

    def evidence_of(self, cohort: Cohort, targets: list[int], threads: int) -> Evidence:
        """New arrays, which the caller may change."""
        return self.evidence.gather(cohort, targets, threads) if self.gathered is None else self.gathered.rows(targets)

    @property
    def settings(self) -> ModelSettings:
        return self.evidence.settings

    def describe(self) -> dict[str, object]:
        """The fitted values, for JSON."""
        panel = self.evidence.panel
        return {
            "evidence": "allele frequencies" if panel is None else "haplotypes",
            "phased_genomes": None if panel is None else [len(names) for names in panel.members],
            "windows": len(self.evidence.windows),
            "frequency_prior": asdict(self.evidence.prior),
            "populations": {name: asdict(fit) for name, fit in self.populations.items()},
        }


def fit_model(
    cohort: Cohort, settings: ModelSettings | None = None, executor: Executor | None = None, threads: int | None = None
) -> FittedModel:
    """Learn the sources' frequencies and linkage, and each population's proportions and date.

    A cohort of many populations is fitted in parts, on the `executor`. The result depends neither on that nor on
    `threads`.
    """
    settings, threads = settings or ModelSettings(), thread_count(threads)
    _check_against(cohort, settings)
    if settings.model == "basic":
        return _basic_model(cohort, settings)
    return _default_model(cohort, settings, executor or Executor(1), threads)


def _check_against(cohort: Cohort, settings: ModelSettings) -> None:
    if settings.proportions is not None:
        checked_proportions(settings.proportions, len(cohort.sources))
    if settings.contamination and cohort.contaminant is None:
        raise InputError("--contamination needs --contaminant, the population that the foreign reads come from.")
    if cohort.contaminant is not None and settings.model == "basic":
        raise InputError("--contaminant applies only to --model default; leave it out or change the model.")
    has_reads = any(target.kind in ("reads", "pseudo-haploid") for target in cohort.targets)
    if not has_reads and (cohort.contaminant is not None or settings.contamination is not None):
        raise InputError(
            "Contamination is modelled in reads and pseudo-haploid calls, but the targets have only diploid calls or "
            "likelihoods. Leave out --contaminant and --contamination, or give the reads."
        )
    states = len(state_pairs(len(cohort.sources)))
    require_memory(16.0 * len(cohort.sites) * states, "Painting one genome", "Use fewer sources or sites.")


def _basic_model(cohort: Cohort, settings: ModelSettings) -> FittedModel:
    if settings.proportions is None and len(cohort.sources) != len(BASIC_PROPORTIONS):
        raise InputError(f"--model basic with {len(cohort.sources)} sources needs --proportions, one for each source.")
    transitions = PerSite(tuple(settings.proportions or BASIC_PROPORTIONS), settings.tract_length or BASIC_TRACT_LENGTH)
    transition_matrix(transitions.proportions, transitions.tract_length)  # refuses what cannot be a chain
    prior = checked_prior(settings.prior or BASIC_PRIOR)
    settings = replace(
        settings, proportions=transitions.proportions, tract_length=transitions.tract_length, prior=prior
    )
    shares = tuple(Estimate(share, status="fixed") for share in transitions.proportions)
    fit = PopulationFit(transitions, shares, generations=None, linkage_scale=0.0, separation=None, targets_used=0)
    windows, fixed = cut_windows(cohort.sites, single_sites=True), FixedPrior(*prior)
    evidence = EvidenceModel(settings, windows, fixed, fixed.at_sites(cohort.sources, cohort.sites.polarised, 1))
    return FittedModel(evidence, {target.population: fit for target in cohort.targets})


def _default_model(cohort: Cohort, settings: ModelSettings, executor: Executor, threads: int) -> FittedModel:
    prior, linkage, windows = together(
        lambda: fit_shared_prior(cohort.sources, cohort.sites.polarised),
        lambda: measure_linkage(cohort.sites, cohort.sources),
        lambda: cut_windows(cohort.sites),
    )
    panel = None if settings.evidence == "frequencies" else phase_sources(cohort, prior, linkage, windows, threads)
    apart, closest = separation(cohort.sites, cohort.sources, prior)
    members = _members(cohort)
    if panel is None:
        prior = calibrate(prior, cohort, max(members.values(), key=len), poorly_separated=apart < POOR_SEPARATION)
    frequencies = prior.at_sites(cohort.sources, cohort.sites.polarised, threads)
    fitter = _PackFitter(cohort, EvidenceModel(settings, windows, prior, frequencies, panel), linkage, apart, threads)

    packs = list(_packs(members, len(windows) * len(state_pairs(len(cohort.sources)))))
    gathered = None
    if len(packs) == 1:
        evidence = fitter.gather(packs[0])
        outcomes = [fitter.fit(packs[0], evidence)]
        if len(evidence.values) == len(cohort.targets) and not executor.remote:
            gathered = evidence.rows(np.argsort(_targets_in(packs[0])).tolist())
    else:
        each_on = replace(fitter, threads=executor.threads_per_task(len(packs), threads))
        outcomes = list(executor.map(_PackFitter.fit, packs, each_on))
    populations = {name: fit for fits, _ in outcomes for name, fit in fits.items()}
    read_models = {target: model for _, models in outcomes for target, model in models.items()}

    warnings = list(_bound_warnings(populations))
    if apart < POOR_SEPARATION:
        warnings.insert(0, _separation_warning([cohort.sources.names[k] for k in closest], apart))
    return FittedModel(replace(fitter.model, read_models=read_models), populations, tuple(warnings), gathered)


@dataclass(frozen=True)
class _PackFitter:
    cohort: Cohort
    model: EvidenceModel
    linkage: LinkageCurve
    separation: float
    threads: int

    def gather(self, pack: _Pack) -> Evidence:
        return self.model.gather(self.cohort, _targets_in(pack), self.threads)

    def fit(
        self, pack: _Pack, evidence: Evidence | None = None
    ) -> tuple[dict[str, PopulationFit], Mapping[int, ReadModel]]:
        evidence = evidence or self.gather(pack)
        fits, first = {}, 0
        for name, targets in pack.items():
            own = evidence.rows(slice(first, first := first + len(targets)))
            male = [self.cohort.targets[target].sex == "male" for target in targets]
            fits[name] = fit_population(self.model, own, male, self.linkage, self.separation, self.threads)
        return fits, evidence.read_models


def _targets_in(pack: _Pack) -> list[int]:
    return [target for targets in pack.values() for target in targets]


def _members(cohort: Cohort) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    for index, target in enumerate(cohort.targets):
        members.setdefault(target.population, []).append(index)
    return members


def _packs(members: Mapping[str, list[int]], emissions_per_target: int) -> Iterator[_Pack]:
    """The targets to fit each population on. Small populations come several at a time, to fill the SIMD lanes."""
    most = min(max(_FITTED_EMISSIONS // emissions_per_target, 1), _MOST_TARGETS_FITTED)
    pack: _Pack = {}
    for name, targets in members.items():
        chosen = [targets[place] for place in evenly_spaced(len(targets), most)]
        if sum(map(len, pack.values())) + len(chosen) > most:
            yield pack
            pack = {}
        pack[name] = chosen
    yield pack


def _separation_warning(names: list[str], apart: float) -> str:
    return (
        f"The sources {' and '.join(names)} barely separate (separation {apart:.2f} of 1), so tracts, proportions and "
        "the date are unreliable. Add genomes to the sources, or fix --proportions and --generations."
    )


def _bound_warnings(populations: Mapping[str, PopulationFit]) -> Iterator[str]:
    def having(status: str) -> list[str]:
        return [name for name, fit in populations.items() if fit.generations and fit.generations.status == status]

    if unadmixed := having("not identifiable"):
        yield f"No admixture was found in {listing(unadmixed)}: proportions are at a bound, and there is no date."
    if on_bound := having("at bound"):
        yield f"The date of {listing(on_bound)} or its interval reaches a bound of the search; it is only a limit."
