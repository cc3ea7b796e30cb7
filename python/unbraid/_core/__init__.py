"""The C++ kernels, from the fastest build that this processor runs. UNBRAID_ISA names another."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from unbraid._core._cpu import instruction_sets

_supported = instruction_sets()
instruction_set = os.environ.get("UNBRAID_ISA") or _supported[0]
if instruction_set not in _supported:
    raise ImportError(f"UNBRAID_ISA is {instruction_set!r}, but this processor runs only: {', '.join(_supported)}.")


def _load(kernels: str) -> ModuleType:
    """Not all kernels are built for every instruction set; those use the next older one."""
    usable = _supported[_supported.index(instruction_set) :]
    names = (f"{__name__}._{kernels}_{name.replace('-', '_')}" for name in usable)
    return import_module(next(filter(find_spec, names)))


ancestry, genotypes, ica = map(_load, ("ancestry", "genotypes", "ica"))
