"""Posterior summaries of components, with names for genes, samples and components."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from unbraid.ica.model import posterior


class Kind(StrEnum):
    """What a component is. Only modules go into M and A."""

    MODULE = posterior.MODULE
    SINGLE_GENE = posterior.SINGLE_GENE
    BACKGROUND = posterior.BACKGROUND


@dataclass(frozen=True, eq=False)
class Estimate:
    """Posterior means and the ends of their central 90% intervals, in three tables with the same labels."""

    mean: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame

    @property
    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The mean, the lower ends and the upper ends."""
        return self.mean, self.lower, self.upper

    def loc(self, rows: pd.Index | slice, columns: pd.Index | slice) -> Estimate:
        """Select by label."""
        return Estimate(*(table.loc[rows, columns] for table in self.tables))

    def rename(self, names: Mapping[str, str], axis: int) -> Estimate:
        """Relabel the rows (axis 0) or the columns (axis 1)."""
        return Estimate(*(table.rename(names, axis=axis) for table in self.tables))


@dataclass(frozen=True, eq=False)
class Components:
    """Posterior summaries of a set of components.

    Attributes
    ----------
    weights
        Genes by components.
    activities
        Components by samples.
    probability
        Genes by components: the posterior probability that a weight's size exceeds the component's `threshold`.
    membership
        Genes by components, true for members.
    table
        One row per component: `kind`, `explained_variance`, `reproducibility`, `r_hat`, `ess`, `threshold`, ....
    """

    weights: Estimate
    activities: Estimate
    probability: pd.DataFrame
    membership: pd.DataFrame
    table: pd.DataFrame

    @property
    def names(self) -> pd.Index:
        """The components, in order."""
        return self.table.index

    def of_kind(self, kind: Kind) -> Components:
        """Return the components of one kind."""
        names, every = self.names[self.table["kind"] == kind], slice(None)
        return Components(
            self.weights.loc(every, names),
            self.activities.loc(names, every),
            self.probability.loc[:, names],
            self.membership.loc[:, names],
            self.table.loc[names],
        )

    def rename(self, names: Mapping[str, str]) -> Components:
        """Return the same components under other names."""
        return Components(
            self.weights.rename(names, axis=1),
            self.activities.rename(names, axis=0),
            self.probability.rename(columns=names),
            self.membership.rename(columns=names),
            self.table.rename(index=names),
        )

    def list_members(self) -> pd.DataFrame:
        """Return one row per member, by component and then by falling absolute weight."""
        columns, rows = np.nonzero(self.membership.to_numpy(bool).T)
        order = np.lexsort((-np.abs(self.weights.mean.to_numpy()[rows, columns]), columns))
        rows, columns = rows[order], columns[order]
        return pd.DataFrame(
            {
                "module": self.names[columns],
                "gene": self.probability.index[rows],
                "weight": self.weights.mean.to_numpy()[rows, columns],
                "lower": self.weights.lower.to_numpy()[rows, columns],
                "upper": self.weights.upper.to_numpy()[rows, columns],
                "probability": self.probability.to_numpy()[rows, columns],
            }
        )
