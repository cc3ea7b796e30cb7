"""The options of a fit, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from unbraid.checks import real_number, require_choice, whole_number
from unbraid.errors import InputError
from unbraid.ica.model.diagnostics import FEWEST_DRAWS
from unbraid.resources import checked_seed

MAX_COMPONENTS, MAX_CHAINS, MAX_SWEEPS = 5_000, 256, 1_000_000
# The sampler squares values and scales in single precision.
SMALLEST_SCALE, LARGEST_VALUE = 1e-12, 1e12


@dataclass(frozen=True)
class Settings:
    """The keywords of `fit` that decide its result. None leaves a choice to the default or to the data."""

    model: Literal["default", "basic"]
    components: int | None
    chains: int
    draws: int
    warmup: int
    positive: Literal["weights", "activities"] | None
    orthogonal: bool
    weights: Literal["horseshoe", "normal"]
    module_size: float | None
    pool_replicates: bool
    sigma: float | None
    tau0: float | None
    slab: Sequence[float] | None
    seed: int

    def __post_init__(self) -> None:
        self._check_values()
        self._check_combinations()

    @property
    def basic(self) -> bool:
        return self.model == "basic"

    @property
    def constrained_activities(self) -> bool:
        return self.orthogonal or self.positive == "activities"

    @property
    def sweeps(self) -> int:
        return self.warmup + self.draws

    def _check_values(self) -> None:
        require_choice("model", self.model, ("default", "basic"))
        require_choice("positive", self.positive, ("weights", "activities", None))
        require_choice("weights", self.weights, ("horseshoe", "normal"))
        require_choice("orthogonal", self.orthogonal, (True, False))
        require_choice("pool_replicates", self.pool_replicates, (True, False))
        if self.components is not None:
            whole_number("components", self.components, 1, MAX_COMPONENTS)
        whole_number("chains", self.chains, 1, MAX_CHAINS)
        whole_number("draws", self.draws, FEWEST_DRAWS, MAX_SWEEPS)
        whole_number("warmup", self.warmup, 0, MAX_SWEEPS)
        checked_seed(self.seed)
        for name in ("module_size", "sigma", "tau0"):
            if getattr(self, name) is not None:
                checked_scale(name, getattr(self, name))
        if self.slab is not None:
            object.__setattr__(self, "slab", checked_slab(self.slab))

    def _check_combinations(self) -> None:
        for name in ("sigma", "tau0", "slab"):
            if getattr(self, name) is not None and not self.basic:
                raise InputError(f"--{name} applies only to the basic model. Add --model basic, or leave it out.")
        if self.tau0 is not None and self.module_size is not None:
            raise InputError("--tau0 and --module-size both set how sparse the weights are. Give only one.")
        if self.orthogonal and self.positive:
            raise InputError("--orthogonal cannot be combined with --positive. Give only one.")
        if self.pool_replicates and self.constrained_activities:
            raise InputError("--pool-replicates cannot be combined with --orthogonal or --positive activities.")
        if self.weights == "normal" and not self.orthogonal:
            raise InputError("--weights normal identifies no components by itself. Add --orthogonal, or leave it out.")
        if self.weights == "normal" and (self.module_size is not None or self.slab is not None):
            raise InputError("--module-size and --slab describe the horseshoe. Leave them out with --weights normal.")


def checked_scale(name: str, value: object) -> float:
    return real_number(name, value, SMALLEST_SCALE, LARGEST_VALUE)


def checked_slab(slab: object) -> tuple[float, float]:
    match slab.tolist() if isinstance(slab, np.ndarray) else slab:
        case [shape, scale]:
            return checked_scale("the slab's shape", shape), checked_scale("the slab's scale", scale)
    raise InputError(f"slab is {slab!r}; give two numbers, a shape and a scale.")
