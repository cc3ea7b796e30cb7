"""Arrays of whole numbers that callers pass in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unbraid.errors import InputError


@dataclass(frozen=True)
class WholeNumbers:
    """What one argument must be."""

    name: str
    axes: tuple[str, ...]
    dtype: type[np.integer]
    lowest: int
    highest: int

    def checked(self, given: ArrayLike) -> NDArray[Any]:
        values = self.converted(given)
        self.check_range(values)
        return values

    def converted(self, given: ArrayLike) -> NDArray[Any]:
        """An array that has the right type already is not read, so its range is still to be checked."""
        layout = f"[{', '.join(self.axes)}]"
        try:
            values = np.asarray(given)
        except ValueError as error:
            raise InputError(f"{self.name} has rows of different lengths; give an array {layout}.") from error
        if values.ndim != len(self.axes) or values.dtype.kind not in "iuf":
            raise InputError(f"{self.name} has shape {values.shape} and type {values.dtype}; give numbers as {layout}.")
        if values.dtype != self.dtype:
            self.check_range(values)
        return values.astype(self.dtype, copy=False)

    def check_range(self, values: NDArray[Any]) -> None:
        whole = values.dtype.kind != "f" or np.array_equal(values, np.round(values))
        if values.size and not (whole and self.lowest <= values.min() and values.max() <= self.highest):
            place = np.argwhere((values != np.round(values)) | (values < self.lowest) | (values > self.highest))[0]
            raise InputError(
                f"{self.name}{place.tolist()} is {values[*place]}; "
                f"give whole numbers from {self.lowest} to {self.highest:,}."
            )


GENOTYPES = WholeNumbers("genotypes", ("targets", "sites"), np.int8, -1, 2)
