"""The table of a painting's emissions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unbraid.ancestry.cohort import Cohort, Sources
from unbraid.ancestry.model.frequencies import FixedPrior, SharedPrior, genotype_table_at
from unbraid.ancestry.model.sampling import distinct_rows, evenly_spaced
from unbraid.ancestry.model.states import state_names

_PATTERNS = 12


def emission_frame(cohort: Cohort, prior: FixedPrior | SharedPrior) -> pd.DataFrame:
    """The chance of each genotype in each state, at the commonest patterns of source counts.

    `sites` is estimated from a sample when there are many.
    """
    sample = evenly_spaced(len(cohort.sites), 100_000)
    sources = cohort.sources
    rows = np.column_stack([sources.ancestral[sample], sources.derived[sample], cohort.sites.polarised[sample]])
    rows, repeats = distinct_rows(rows, len(rows))
    commonest = np.argsort(-repeats, kind="stable")[:_PATTERNS]
    ancestral, derived = np.hsplit(rows[commonest, :-1], 2)
    shown = Sources(sources.names, ancestral, derived)
    table = genotype_table_at(prior, shown, rows[commonest, -1] != 0, np.arange(len(commonest)))
    columns: dict[str, NDArray[np.integer]] = {}
    for k, name in enumerate(sources.names):
        columns[f"{name}_ancestral"] = shown.ancestral[:, k].astype(np.int64).repeat(3)
        columns[f"{name}_derived"] = shown.derived[:, k].astype(np.int64).repeat(3)
    columns["sites"] = (repeats[commonest] * len(cohort.sites) // len(sample)).repeat(3)
    columns["genotype"] = np.tile([0, 1, 2], len(commonest))
    return pd.DataFrame(columns | {name: table[:, s].ravel() for s, name in enumerate(state_names(sources.names))})
