"""Expression values between their reader and their preparation, under unique labels."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from unbraid.errors import InputError
from unbraid.ica.options import Units
from unbraid.resources import require_memory
from unbraid.wording import listing

MAX_GENES, MAX_SAMPLES = 1_000_000, 100_000
_BYTES_PER_VALUE = 24  # the table, and the copies that preparation makes


@dataclass
class Expression:
    """A table as it was given, in its own units, and the account of what has been left out of it.

    Attributes
    ----------
    name
        What messages call the input.
    values
        Genes by samples, float32, with unique text labels.
    genes, samples
        Annotation that came with the values, under the same labels.
    declared_units
        What the format says that the values are.
    corner
        The heading above the row labels.
    labelled
        False for a bare array, whose labels are made up.
    """

    name: str
    values: pd.DataFrame
    genes: pd.DataFrame
    samples: pd.DataFrame
    declared_units: Units | None = None
    corner: str = ""
    labelled: bool = True
    dropped: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def drop_genes(self, unwanted: ArrayLike, reason: str) -> list[str]:
        """Leave out the genes of a mask, and return their names."""
        return self._drop(np.asarray(unwanted), reason, axis=0)

    def drop_samples(self, unwanted: ArrayLike, reason: str) -> list[str]:
        """Leave out the samples of a mask, and return their names."""
        return self._drop(np.asarray(unwanted), reason, axis=1)

    def _drop(self, unwanted: NDArray[np.bool_], reason: str, axis: int) -> list[str]:
        names = list(self.values.axes[axis][unwanted])
        if names:
            self.dropped.setdefault(reason, []).extend(names)
            self.values = self.values.loc(axis=axis)[~unwanted]
            self.genes, self.samples = self.genes.loc[self.values.index], self.samples.loc[self.values.columns]
        return names

    def first_cell(self, where: NDArray[np.bool_]) -> str:
        """Name the first cell of a mask, for a message."""
        row, column = np.unravel_index(where.argmax(), where.shape)
        gene, sample = self.values.index[row], self.values.columns[column]
        return f"{self.name}: gene {gene!r} has the value {self.values.iat[row, column]:g} in sample {sample!r}"


def check_size(name: str, genes: int, samples: int) -> None:
    if not genes or not samples:
        raise InputError(f"{name}: the table holds no values. Give one row for each gene and a column for each sample.")
    if genes > MAX_GENES or samples > MAX_SAMPLES:
        raise InputError(
            f"{name}: the table is {genes:,} by {samples:,}, and the limits are {MAX_GENES:,} genes and "
            f"{MAX_SAMPLES:,} samples. Check that genes are rows, or fit a part of it."
        )
    require_memory(genes * samples * _BYTES_PER_VALUE, f"{name}, a table of {genes:,} by {samples:,},")


def labelled(name: str, numbers: NDArray[np.floating], genes: pd.DataFrame, samples: pd.DataFrame) -> Expression:
    """Give every row and column a unique text label."""
    given, sample_names = genes.index.astype(str).astype(object), samples.index.astype(str).astype(object)
    if sample_names.has_duplicates:
        repeated = sample_names[sample_names.duplicated()].unique()
        raise InputError(f"{name}: more than one sample is named {listing(repeated)}. Rename or delete one.")
    gene_names = _numbered_repeats(given).rename("gene")
    with np.errstate(over="ignore"):
        values = pd.DataFrame(numbers.astype(np.float32, order="C"), gene_names, sample_names.rename("sample"))
    expression = Expression(name, values, genes.set_axis(values.index), samples.set_axis(values.columns))
    if given.has_duplicates:
        _report_repeats(expression, given)
    return expression


def _numbered_repeats(names: pd.Index) -> pd.Index:
    while names.has_duplicates:
        occurrence = names.to_series().groupby(level=0).cumcount().to_numpy()
        names = pd.Index([f"{name}#{n + 1}" if n else name for name, n in zip(names, occurrence, strict=True)])
    return names


def _report_repeats(expression: Expression, given: pd.Index) -> None:
    """A row that was pasted twice counts once. Rows that only share a name are different genes."""
    repeated = given.duplicated(keep=False)
    copies = np.zeros(len(given), bool)
    copies[repeated] = (
        expression.values[repeated].set_axis(given[repeated]).reset_index(allow_duplicates=True).duplicated()
    )
    expression.drop_genes(copies, "rows that repeat an earlier row")
    if len(shared := given[given.duplicated() & ~copies].unique()):
        expression.warnings.append(
            f"{expression.name}: several rows are called {listing(shared)}. All were kept, the later ones under "
            f"names such as '{shared[0]}#2'."
        )
