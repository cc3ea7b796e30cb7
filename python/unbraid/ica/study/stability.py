"""Follow modules through a series of fits of more and more conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from unbraid.ica.model.matching import match_components, weight_correlations

SAME_MODULE = 0.5
UNASSIGNED = "(unassigned)"


@dataclass(frozen=True, eq=False)
class Stage:
    """The modules of one fit. Every stage of a study has the same genes."""

    weights: pd.DataFrame
    """Genes by modules."""
    membership: pd.DataFrame
    """Genes by modules, true for members."""
    activities: pd.DataFrame
    """Modules by conditions: means over replicates."""
    samples: int

    @property
    def conditions(self) -> int:
        """How many conditions were fitted."""
        return self.activities.shape[1]

    def relabel(self, names: Sequence[str]) -> Stage:
        """Return the stage with its modules under other names."""
        return replace(
            self,
            weights=self.weights.set_axis(names, axis=1),
            membership=self.membership.set_axis(names, axis=1),
            activities=self.activities.set_axis(names, axis=0),
        )


def stack_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate tables. Those of stages without modules are left out, since their columns have no proper types."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def inherit_names(stages: Sequence[Stage]) -> list[Stage]:
    """Give each module the name of its match in the next stage, so that a name means one lineage throughout.

    A module without a match is named after the last stage that has it: `3@40` is the third module at 40 conditions.
    """
    named = [stages[-1]]
    for stage in reversed(stages[:-1]):
        names = np.array([f"{k + 1}@{stage.conditions}" for k in range(stage.weights.shape[1])], dtype=object)
        own, later, correlation = match_components(stage.weights, named[0].weights)
        same = np.abs(correlation) >= SAME_MODULE
        names[own[same]] = named[0].weights.columns[later[same]]
        named.insert(0, stage.relabel(list(names)))
    return named


def match_stages(stages: Sequence[Stage]) -> pd.DataFrame:
    """Set each module against its lineage's next stage. Modules that end there agree with nothing: 0."""
    return stack_tables([_match(stage, later) for stage, later in pairwise(stages)])


def _match(stage: Stage, later: Stage) -> pd.DataFrame:
    names = stage.weights.columns
    members, later_members = stage.membership, later.membership.reindex(columns=names, fill_value=False)
    weight_r = np.diag(weight_correlations(stage.weights, later.weights.reindex(columns=names, fill_value=0.0)))
    later_activities = later.activities.reindex_like(stage.activities).fillna(0.0)
    activity_r = np.diag(weight_correlations(stage.activities.T, later_activities.T))
    return pd.DataFrame(
        {
            "conditions": stage.conditions,
            "module": names,
            "size": members.sum().to_numpy(int),
            "kept": names.isin(later.weights.columns),
            "weight_correlation": np.abs(weight_r),
            "member_jaccard": ((members & later_members).sum() / (members | later_members).sum()).to_numpy(float),
            "activity_correlation": activity_r * np.sign(weight_r),
        }
    )


def summarise_stages(stages: Sequence[Stage]) -> pd.DataFrame:
    """Return one row per stage: its size, and how well its modules last into the next."""
    final, matches = stages[-1].weights, match_stages(stages)
    table = pd.DataFrame(
        {
            "conditions": stage.conditions,
            "samples": stage.samples,
            "modules": stage.weights.shape[1],
            "assigned_genes": int(stage.membership.any(axis=1).sum()),
            "final_modules_found": int((np.abs(match_components(stage.weights, final)[2]) >= SAME_MODULE).sum()),
        }
        for stage in stages
    )
    kept = matches.groupby("conditions")["kept"].mean().rename("share_kept")
    agreement = matches[matches["kept"]].groupby("conditions")[["member_jaccard", "activity_correlation"]].mean()
    return table.join(kept.astype(float), on="conditions").join(agreement.astype(float), on="conditions")


def gene_flows(stages: Sequence[Stage]) -> pd.DataFrame:
    """Count the genes that go from each module to each module of the next stage. Every step carries every gene once."""
    return stack_tables([_gene_flow(stage, later) for stage, later in pairwise(stages)])


def _gene_flow(stage: Stage, later: Stage) -> pd.DataFrame:
    before, after = _gene_shares(stage).align(_gene_shares(later), axis=1, fill_value=0.0)
    # A gene that stays in two modules has not moved between them, so only its surplus is spread.
    staying = np.minimum(before.to_numpy(), after.to_numpy())
    leaving, arriving = before.to_numpy() - staying, after.to_numpy() - staying
    moved = leaving.sum(axis=1, keepdims=True)
    flow = leaving.T @ (arriving / np.where(moved > 0, moved, 1)) + np.diag(staying.sum(axis=0))
    source, target = np.nonzero(flow > 1e-9)
    return pd.DataFrame(
        {
            "conditions": stage.conditions,
            "next_conditions": later.conditions,
            "module": before.columns[source],
            "next_module": before.columns[target],
            "genes": flow[source, target],
        }
    )


def _gene_shares(stage: Stage) -> pd.DataFrame:
    """Split each gene evenly among its modules."""
    shares = stage.membership.astype(float).assign(**{UNASSIGNED: 1.0 * ~stage.membership.any(axis=1)})
    return shares.div(shares.sum(axis=1), axis=0)


def condition_weights(stages: Sequence[Stage]) -> pd.DataFrame:
    """List the length of the expression change that each module makes in each condition, whatever its sign or scale."""
    tables = []
    for stage in stages:
        weight = stage.activities.abs().mul(np.linalg.norm(stage.weights, axis=0), axis=0)
        table = weight.rename_axis(index="module", columns=None).reset_index()
        tables.append(
            table.melt("module", var_name="condition", value_name="weight").assign(conditions=stage.conditions)
        )
    return stack_tables(tables)[["conditions", "condition", "module", "weight"]]
