"""The one validated form that every expression input takes before it is fitted."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.options import Units
from unbraid.wording import suggest


@dataclass(frozen=True, eq=False)
class Preparation:
    """How a table became log ratios, kept so that new samples can be treated alike.

    Attributes
    ----------
    units
        What the input held.
    centring
        What was subtracted from each gene, in words.
    baselines
        Genes by references: the log expression that was subtracted. No columns if nothing was.
    baseline_of_project
        The column of `baselines` for each project, when projects have their own references.
    lengths
        The lengths that turned counts into TPM, for every gene of the input.
    """

    units: Units = Units.LOG_RATIO
    centring: str = "centred as given"
    baselines: pd.DataFrame = field(default_factory=pd.DataFrame)
    baseline_of_project: Mapping[str, str] = field(default_factory=dict)
    lengths: pd.Series | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Compendium:
    """Log ratios of expression, with what is known of their genes and samples.

    Attributes
    ----------
    values
        Genes by samples, float32, NaN where missing. Labels are unique text.
    genes
        One row per row of `values`. Where known: `gene_name`, `start`, `end`, `length`, `operon`, `accession`.
    samples
        One row per column of `values`. Where known: `project`, `condition`, `reference_condition`.
    preparation
        How the input became `values`.
    dropped
        The genes, samples and columns that were left out, by reason.
    warnings
        What the user should know about the input.
    """

    values: pd.DataFrame
    genes: pd.DataFrame
    samples: pd.DataFrame
    preparation: Preparation = field(default_factory=Preparation)
    dropped: Mapping[str, list[str]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @cached_property
    def conditions(self) -> pd.Series:
        """Each sample's condition; replicates share one. See `condition_labels`."""
        return condition_labels(self.samples)

    @cached_property
    def gene_names(self) -> pd.Series:
        """Each gene's name for display: its `gene_name`, or else its identifier."""
        return _column_or_index(self.genes, "gene_name").rename("gene_name")

    def with_gene_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add a `gene_name` column to a table that has a `gene` column."""
        return table.assign(gene_name=self.gene_names[table["gene"]].to_numpy())

    def select_samples(self, samples: pd.Index | list[str]) -> Compendium:
        """Return the compendium of some samples, centred as before."""
        return replace(self, values=self.values.loc[:, samples], samples=self.samples.loc[samples])

    def identical_samples(self) -> list[tuple[str, str]]:
        """Return the pairs of samples that have the same values, and so pass for perfect replicates."""
        first_with: dict[bytes, str] = {}
        columns = zip(self.values.columns, np.asfortranarray(self.values).T, strict=True)
        # A sample that is its own reference is all zeros, like any other such sample.
        pairs = [
            (first_with.setdefault(hashlib.sha1(column).digest(), name), name)
            for name, column in columns
            if np.nan_to_num(column).any()
        ]
        return [(first, later) for first, later in pairs if first != later]

    def __repr__(self) -> str:
        genes, samples = self.values.shape
        return f"<Compendium: {genes:,} genes, {samples:,} samples, {self.conditions.nunique():,} conditions>"


def condition_labels(samples: pd.DataFrame) -> pd.Series:
    """Label each sample `project:condition`, or `condition`; a sample without one is a condition of its own."""
    labels = _column_or_index(samples, "condition")
    if "condition" in samples and "project" in samples:
        labels = labels.mask(
            samples["project"].notna() & samples["condition"].notna(), samples["project"] + ":" + labels
        )
    return labels.rename("condition")


def samples_of_condition(samples: pd.DataFrame, name: str) -> pd.Index:
    """Return the samples that `name` stands for.

    It may be `project:condition`, `project__condition`, a condition that only one project has, or one sample.
    """
    labels = condition_labels(samples)
    own_names = samples.index.to_series()
    for spelling in (labels, labels.str.replace(":", "__", n=1), _column_or_index(samples, "condition"), own_names):
        matches = labels[spelling == name]
        if matches.nunique() == 1:
            return matches.index
        if len(matches):
            raise InputError(
                f"Several projects have a condition {name!r}. Write one of: {', '.join(matches.unique())}."
            )
    advice = "" if "condition" in samples else " Conditions come from the `condition` column of --samples."
    raise InputError(f"No condition or sample is called {name!r}. {suggest(name, labels.unique())}{advice}")


def column_or_blank(table: pd.DataFrame, column: str) -> pd.Series:
    """A column of text, with '' wherever it or the whole column is missing."""
    return (
        table[column].astype(object).where(table[column].notna(), "") if column in table else pd.Series("", table.index)
    )


def _column_or_index(table: pd.DataFrame, column: str) -> pd.Series:
    index = table.index.to_series()
    return table[column].where(table[column].notna(), index) if column in table else index
