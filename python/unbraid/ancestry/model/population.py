"""The parameters that the targets of one population share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unbraid.ancestry.model.chain import Hmm, Pulse, Transitions
from unbraid.ancestry.model.evidence import Evidence, EvidenceModel
from unbraid.ancestry.model.frequencies import SharedPrior
from unbraid.ancestry.model.linkage import OLD, LinkageCurve, weigh
from unbraid.ancestry.model.pulse import ABSENT, PulseFit, fit_pulse, unadmixed, widened
from unbraid.ancestry.model.results import Estimate
from unbraid.ancestry.model.separation import POOR_SEPARATION

_MOST_ROUNDS = 4

# These were chosen on simulations. The copying model accounts for most linkage itself, and so does a drift that was
# calibrated on the targets for some of it.
_SCALE_WITH_HAPLOTYPES = 0.45
_USUAL_SCALE_WITH_HAPLOTYPES = 0.002  # cM at least, for haplotypes that the panel lacks,
_LARGEST_SCALE_WITH_HAPLOTYPES = 0.005  # but at most this share of a tract's length
_SCALE_IF_POORLY_SEPARATED = 0.8
_DOUBT_IF_INSEPARABLE = 0.25  # radians
_SHORT_TRACTS = 150  # generations
_LEAST_SURVIVING_SHARE = 0.25
_SEPARATION_OF_ARCHAIC = 0.98
# Old haplotypes that an archaic source shares by descent mislead even where sites are too far apart to be linked.
_LEAST_DIVISOR_OF_ARCHAIC_FREQUENCIES = 1.15
_STRICT_DISCOUNT_OF_ARCHAIC = 0.15


@dataclass(frozen=True)
class PopulationFit:
    transitions: Transitions
    proportions: tuple[Estimate, ...]
    generations: Estimate | None  # None in the basic model
    linkage_scale: float  # cM
    separation: float | None
    targets_used: int
    discount: float = 1.0  # b of the linkage weights


def fit_population(
    model: EvidenceModel,
    evidence: Evidence,
    male: Sequence[bool],
    linkage: LinkageCurve,
    separation: float,
    threads: int,
) -> PopulationFit:
    fitter, settings = _Fitter(model, evidence, male, linkage, separation, threads), model.settings
    scale, fit = fitter.settle()
    if settings.proportions is None:
        # Between sources that barely separate long tracts are weak too, so only short ones are put to the test.
        testable = separation >= POOR_SEPARATION or fit.pulse.generations > _SHORT_TRACTS
        if _admixed(fit) <= ABSENT:
            fit = unadmixed(fit)
        elif testable and settings.linkage_scale is None:
            scale, fit = fitter.put_to_test(scale, fit)
    discount = fitter.discount_for(scale)
    return PopulationFit(_open_to_all(fit), fit.proportions, fit.generations, scale, separation, len(male), discount)


@dataclass(frozen=True)
class _Fitter:
    model: EvidenceModel
    evidence: Evidence
    male: Sequence[bool]
    linkage: LinkageCurve
    separation: float
    threads: int

    def settle(self) -> tuple[float, PulseFit]:
        """Fit the pulse and the linkage scale, each given the other, until they agree.

        The first scale is that of old admixture: too large a scale would erase short tracts for good, whereas too
        small a one only shortens long tracts until the next round.
        """
        scale = self._scale_for(self.model.settings.generations or OLD)
        fit = self._fit_at(scale, None)
        for _ in range(_MOST_ROUNDS):
            if abs((wanted := self._scale_for(fit.pulse.generations)) - scale) <= 0.15 * scale:
                break
            scale, fit = wanted, self._fit_at(wanted, fit.pulse)
        return scale, fit

    def put_to_test(self, scale: float, fit: PulseFit) -> tuple[float, PulseFit]:
        """Haplotypes that the sources share by descent pass for short tracts, but their evidence is weak.

        Real admixture keeps much of its share under stricter weights, and they do not.
        """
        strictness = float(np.interp(self.separation, [0.9, 1], [2.5, 1.25]))  # distant sources share only tiny pieces
        more_discount = _STRICT_DISCOUNT_OF_ARCHAIC if self._archaic and self.linkage.present else 0.0
        strict = fit
        for _ in range(2):
            strict_scale = strictness * self.linkage.scale(strict.pulse.generations)
            strict = self._fit_at(strict_scale, strict.pulse, more_discount)
            surviving = _admixed(strict) / _admixed(fit)
            if not _LEAST_SURVIVING_SHARE < surviving < 2 * _LEAST_SURVIVING_SHARE:
                break  # only a close call is tried again, at the scale that suits the stricter fit's date
        if surviving > _LEAST_SURVIVING_SHARE or (self._archaic and _too_long_for_descent(fit)):
            return scale, widened(fit, strict.pulse)
        return strict_scale, unadmixed(fit)

    def discount_for(self, scale: float) -> float:
        if not (self._archaic and self.model.panel is None and self.linkage.present and scale > 0):
            return 1.0
        sites_per_cm = float(self.evidence.observed.sum()) / len(self.male) / self.model.windows.total_cm
        return max(1.0, _LEAST_DIVISOR_OF_ARCHAIC_FREQUENCIES - 2 * scale * sites_per_cm)

    @property
    def _archaic(self) -> bool:
        assert isinstance(self.model.prior, SharedPrior)
        return self.separation >= _SEPARATION_OF_ARCHAIC and sum(self.model.prior.varied) <= 1

    def _scale_for(self, generations: float) -> float:
        if (fixed := self.model.settings.linkage_scale) is not None:
            return fixed
        scale = self.linkage.scale(generations)
        if self.model.panel is not None:
            scale = max(_SCALE_WITH_HAPLOTYPES * scale, _USUAL_SCALE_WITH_HAPLOTYPES)
            return min(scale, _LARGEST_SCALE_WITH_HAPLOTYPES * 100 / min(generations, OLD))
        return scale if self.separation >= POOR_SEPARATION else _SCALE_IF_POORLY_SEPARATED * scale

    def _fit_at(self, scale: float, start: Pulse | None, more_discount: float = 0) -> PulseFit:
        settings, windows, emissions = self.model.settings, self.model.windows, self.evidence.values.copy()
        weigh(emissions, self.evidence.observed, windows, scale, self.discount_for(scale) + more_discount, self.threads)
        # Between sources that barely separate, an error in their drift passes for admixture along the whole genome.
        doubt = _DOUBT_IF_INSEPARABLE * max(1 - self.separation / POOR_SEPARATION, 0)
        hmm = Hmm(emissions, windows, self.male, self.threads)
        return fit_pulse(hmm, settings.proportions, settings.generations, start, doubt)


def _admixed(fit: PulseFit) -> float:
    return 1 - max(fit.pulse.proportions)


def _too_long_for_descent(fit: PulseFit) -> bool:
    """What an archaic source shares by descent comes in tiny pieces. Longer tracts are real, if there are enough."""
    least = _admixed(fit) - fit.proportions[np.argmax(fit.pulse.proportions)].margins[1]
    return fit.pulse.generations < OLD and least > _admixed(fit) / 3


def _open_to_all(fit: PulseFit) -> Pulse:
    """Leave a trace of every fitted source in the prior, so that a lone admixed genome can still show its tracts."""
    if fit.proportions[0].status == "fixed":
        return fit.pulse
    shares = np.maximum(fit.pulse.proportions, ABSENT / 5)
    return Pulse(tuple((shares / shares.sum()).tolist()), fit.pulse.generations)
