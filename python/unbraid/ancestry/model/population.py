"""The parameters that the targets of one population share."""

from __future__ import annotations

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
    """Fit the pulse and the linkage scale, each given the other, until they agree.

    The first scale is that of old admixture: too large a scale would erase short tracts for good, whereas too small a
    one only shortens long tracts until the next round.
    """
    settings = model.settings
    # Between sources that barely separate, an error in their drift passes for admixture along the whole genome.
    doubt = _DOUBT_IF_INSEPARABLE * max(1 - separation / POOR_SEPARATION, 0)
    assert isinstance(model.prior, SharedPrior)
    archaic = separation >= _SEPARATION_OF_ARCHAIC and sum(model.prior.varied) <= 1
    sites_per_cm = evidence.observed.sum() / len(male) / model.windows.total_cm

    def discount_for(scale: float) -> float:
        if archaic and model.panel is None and linkage.present and scale > 0:
            return max(1.0, _LEAST_DIVISOR_OF_ARCHAIC_FREQUENCIES - 2 * scale * float(sites_per_cm))
        return 1.0

    def scale_for(generations: float) -> float:
        if settings.linkage_scale is not None:
            return settings.linkage_scale
        scale = linkage.scale(generations)
        if model.panel is not None:
            scale = max(_SCALE_WITH_HAPLOTYPES * scale, _USUAL_SCALE_WITH_HAPLOTYPES)
            return min(scale, _LARGEST_SCALE_WITH_HAPLOTYPES * 100 / min(generations, OLD))
        return scale if separation >= POOR_SEPARATION else _SCALE_IF_POORLY_SEPARATED * scale

    def fit_at(scale: float, start: Pulse | None, more_discount: float = 0) -> PulseFit:
        emissions = evidence.values.copy()
        weigh(emissions, evidence.observed, model.windows, scale, discount_for(scale) + more_discount, threads)
        hmm = Hmm(emissions, model.windows, male, threads)
        return fit_pulse(hmm, settings.proportions, settings.generations, start, doubt)

    scale = scale_for(settings.generations or OLD)
    fit = fit_at(scale, None)
    for _ in range(_MOST_ROUNDS):
        if abs((wanted := scale_for(fit.pulse.generations)) - scale) <= 0.15 * scale:
            break
        scale, fit = wanted, fit_at(wanted, fit.pulse)

    # Haplotypes that the sources share by descent pass for short tracts, but their evidence is weak: real admixture
    # keeps much of its share under stricter weights, and they do not. Between sources that barely separate, long
    # tracts are weak too, and only short ones are put to this test.
    admixed = 1 - max(fit.pulse.proportions)
    testable = separation >= POOR_SEPARATION or fit.pulse.generations > _SHORT_TRACTS
    if testable and admixed > ABSENT and settings.proportions is None and settings.linkage_scale is None:
        strictness = float(np.interp(separation, [0.9, 1], [2.5, 1.25]))  # distant sources share only tiny pieces
        strict = fit
        for _ in range(2):
            strict_scale = strictness * linkage.scale(strict.pulse.generations)
            strict = fit_at(strict_scale, strict.pulse, _STRICT_DISCOUNT_OF_ARCHAIC * (archaic and linkage.present))
            surviving = (1 - max(strict.pulse.proportions)) / admixed
            if not _LEAST_SURVIVING_SHARE < surviving < 2 * _LEAST_SURVIVING_SHARE:
                break  # only a close call is tried again, at the scale that suits the stricter fit's date
        if surviving <= _LEAST_SURVIVING_SHARE and not (archaic and _too_long_for_descent(fit)):
            scale, admixed = strict_scale, 0
        else:
            fit = widened(fit, strict.pulse)
    if settings.proportions is None and admixed <= ABSENT:
        fit = unadmixed(fit)
    return PopulationFit(
        _open_to_all(fit), fit.proportions, fit.generations, scale, separation, len(male), discount_for(scale)
    )


def _too_long_for_descent(fit: PulseFit) -> bool:
    """What an archaic source shares by descent comes in tiny pieces. Longer tracts are real, if there are enough."""
    main = int(np.argmax(fit.pulse.proportions))
    admixed = 1 - fit.pulse.proportions[main]
    return fit.pulse.generations < OLD and admixed - fit.proportions[main].margins[1] > admixed / 3


def _open_to_all(fit: PulseFit) -> Pulse:
    """Leave a trace of every fitted source in the prior, so that a lone admixed genome can still show its tracts."""
    if fit.proportions[0].status == "fixed":
        return fit.pulse
    shares = np.maximum(fit.pulse.proportions, ABSENT / 5)
    return Pulse(tuple((shares / shares.sum()).tolist()), fit.pulse.generations)
