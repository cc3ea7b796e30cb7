"""Checks of single options. Each returns the value, or raises an InputError that says what to give."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from unbraid.errors import InputError


def flag(name: str) -> str:
    """A keyword as the command line spells it."""
    return "--" + name.replace("_", "-")


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{name} is {value!r}; give a whole number from {lowest:,} to {highest:,}.")
    return int(value)


def real_number(name: str, value: Any, lowest: float, highest: float) -> float:
    if getattr(value, "shape", None) == ():  # as numpy.load gives a number
        value = value.item()
    if not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise InputError(f"{name} is {value!r}; give a number from {lowest:g} to {highest:g}.")
    return float(value)


def require_share(name: str, value: float) -> None:
    if not 0 < value <= 1:
        raise InputError(f"{name} must be above 0 and at most 1, not {value}. For 5%, write 0.05.")


def require_choice(name: str, value: object, choices: Sequence[object]) -> None:
    if not any(value is choice or (isinstance(value, str) and value == choice) for choice in choices):
        raise InputError(f"{name} is {value!r}; give {' or '.join(map(repr, choices))}.")
