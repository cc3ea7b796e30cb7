"""What the user may fix about the ancestry model. Whatever is left as None is fitted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from unbraid.checks import flag, real_number, require_choice
from unbraid.errors import InputError
from unbraid.resources import DEFAULT_SEED, checked_seed

BASIC_PROPORTIONS = (0.97, 0.03)
BASIC_TRACT_LENGTH = 1000.0
BASIC_PRIOR = 0.1

_LIMITS = {"generations": (0.1, 1e6), "contamination": (0, 0.99), "error": (0, 0.4), "linkage_scale": (0, 100)}
_ONLY_BASIC = ("tract_length", "prior")
_ONLY_DEFAULT = ("generations", "linkage_scale", "contamination", "error", "evidence")


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """Options of the ancestry model; an option that the chosen model does not use is refused.

    Attributes
    ----------
    model
        "default", or "basic": independent sites and fixed parameters.
    proportions
        The sources' shares, in order, summing to 1.
    generations
        Time since admixture.
    contamination
        Share of reads that come from the contaminant, in every read class.
    error
        Chance that a read, or an allele of a called genotype, is wrong.
    linkage_scale
        Distance in cM over which sites share their evidence; 0 counts every site in full.
    evidence
        "auto" copies the sources' haplotypes where enough are known; "frequencies" is faster and less accurate.
    tract_length
        Basic model: mean length of the last source's tracts, in SNPs.
    prior
        Basic model: pseudo-count for both alleles, or for the ancestral and the derived one.
    seed
        Seeds the sampled paths.
    """

    model: Literal["default", "basic"] = "default"
    proportions: Sequence[float] | None = None
    generations: float | None = None
    contamination: float | None = None
    error: float | None = None
    linkage_scale: float | None = None
    evidence: Literal["auto", "frequencies"] | None = None
    tract_length: float | None = None
    prior: float | Sequence[float] | None = None
    seed: int = DEFAULT_SEED

    def __post_init__(self) -> None:
        require_choice("--model", self.model, ("default", "basic"))
        for name in _ONLY_DEFAULT if self.model == "basic" else _ONLY_BASIC:
            if getattr(self, name) is not None:
                other = "default" if self.model == "basic" else "basic"
                raise InputError(f"{flag(name)} applies only to --model {other}; leave it out or change the model.")
        require_choice("--evidence", self.evidence or "auto", ("auto", "frequencies"))
        for name, limits in _LIMITS.items():
            if (value := getattr(self, name)) is not None:
                real_number(flag(name), value, *limits)
        checked_seed(self.seed)
        if self.tract_length is not None:
            checked_tract_length(self.tract_length)
        if self.proportions is not None:
            object.__setattr__(self, "proportions", checked_proportions(self.proportions))
        if self.prior is not None:
            object.__setattr__(self, "prior", checked_prior(self.prior))


def checked_proportions(proportions: Sequence[float], sources: int | None = None) -> tuple[float, ...]:
    """The proportions scaled to sum to exactly 1, if they are valid for this many sources."""
    values = _numbers("proportions", proportions)
    if len(values) < 2 or sources not in (None, len(values)):
        expected = f"there are {sources} sources" if sources else "there are at least 2 sources"
        raise InputError(f"--proportions has {len(values)} values, but {expected}; give one for each, in order.")
    if min(values) < 0 or not abs(sum(values) - 1) <= 0.0101:  # 0.33,0.33,0.33 is meant as thirds
        raise InputError(f"--proportions {_listed(values)} must be shares that sum to 1, such as 0.97,0.03.")
    return tuple(value / math.fsum(values) for value in values)


def checked_prior(prior: float | Sequence[float]) -> tuple[float, float]:
    """The pseudo-counts of the ancestral and the derived allele."""
    values = _numbers("prior", prior)
    if len(values) not in (1, 2) or not all(1e-6 <= value <= 1e6 for value in values):
        raise InputError(f"--prior {_listed(values)} must be one or two numbers from 1e-06 to 1e+06, such as 0.1.")
    return values[0], values[-1]


def checked_tract_length(tract_length: float) -> float:
    return real_number("--tract-length", tract_length, 1, 1e12)


def _numbers(name: str, given: float | Sequence[float]) -> tuple[float, ...]:
    try:
        return tuple(np.atleast_1d(np.asarray(given, dtype=float)).ravel().tolist())
    except (TypeError, ValueError) as error:
        raise InputError(f"{flag(name)} must be numbers, not {given!r}.") from error


def _listed(values: Sequence[float]) -> str:
    return ",".join(f"{value:g}" for value in values)
