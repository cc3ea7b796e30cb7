"""Subtract a reference from log expression: one for all samples, or one for each project."""

from dataclasses import replace

import numpy as np
import pandas as pd

from unbraid.errors import InputError
from unbraid.ica.compendium import Preparation, column_or_blank, condition_labels, samples_of_condition
from unbraid.ica.io.matrix import Expression
from unbraid.ica.options import Units
from unbraid.wording import listing, suggest

_MEAN = "mean of all samples"


def centre(expression: Expression, preparation: Preparation, reference: str | None) -> Preparation:
    """Centre the values on `reference`, else on the sample table's references, else (levels only) on gene means."""
    if reference is not None:
        name = str(reference)
        members = samples_of_condition(expression.samples, name)
        return _centre_on_one(expression, preparation, name, members, f"centred on {name}")
    if _names_references(expression.samples):
        return _centre_by_project(expression, preparation)
    if preparation.units == Units.LOG_RATIO:
        return preparation
    return _centre_on_one(expression, preparation, _MEAN, expression.values.columns, "centred on each gene's mean")


def centre_like(expression: Expression, units: Units, fitted: Preparation) -> None:
    """Subtract from new samples what was subtracted from a fit's."""
    if units == Units.LOG_RATIO and (fitted.units != Units.LOG_RATIO or fitted.baselines.empty):
        return
    if units != Units.LOG_RATIO and fitted.units == Units.LOG_RATIO:
        raise InputError(
            f"{expression.name} holds expression levels, but the fit was given log ratios, so its reference is not "
            "known. Name a reference among the new samples with --reference, or give log ratios."
        )
    baselines = fitted.baselines.reindex(expression.values.index)
    if not fitted.baseline_of_project:
        expression.values = expression.values.sub(baselines.iloc[:, 0], axis=0)
        return
    chosen = _projects(expression.samples).map(fitted.baseline_of_project)
    if chosen.isna().any():
        raise InputError(
            f"{expression.name}: the fit centred each project on its own reference, and it has none for "
            f"{listing(chosen.index[chosen.isna()])}. Name a reference among the new samples with --reference, "
            "or give their project in --samples."
        )
    expression.values = expression.values - baselines[chosen].to_numpy()


def brings_references(samples: pd.DataFrame, fitted: Preparation) -> bool:
    """Whether new samples name references of their own, for projects that the fit has none for."""
    return _names_references(samples) and not _projects(samples).isin(list(fitted.baseline_of_project)).all()


def _names_references(samples: pd.DataFrame) -> bool:
    return bool((column_or_blank(samples, "reference_condition") != "").any())


def _projects(samples: pd.DataFrame) -> pd.Series:
    return column_or_blank(samples, "project")


def _centre_on_one(
    expression: Expression, preparation: Preparation, name: str, members: pd.Index, description: str
) -> Preparation:
    baseline = _baseline(expression.values, members, expression.values.columns)
    expression.values = expression.values.sub(baseline, axis=0)
    return replace(preparation, centring=description, baselines=baseline.to_frame(name))


def _centre_by_project(expression: Expression, preparation: Preparation) -> Preparation:
    samples, values = expression.samples, expression.values
    projects, labels = _projects(samples), condition_labels(samples)
    centred = values.to_numpy(copy=True)
    baselines: dict[str, pd.Series] = {}
    baseline_of_project: dict[str, str] = {}
    left_alone = []
    for (project, reference), group in samples.groupby(
        [projects, column_or_blank(samples, "reference_condition")], sort=False
    ):
        members = _reference_samples(samples, projects == project, reference)
        if members is not None:
            name, baseline = labels[members[0]], _baseline(values, members, group.index)
        elif preparation.units == Units.LOG_RATIO:
            name, baseline = "as given", pd.Series(np.float32(0), values.index)
            left_alone.extend(group.index)
        else:
            raise InputError(
                f"The sample table gives {listing(group.index, 3)} the reference_condition {reference!r}, which no "
                f"sample has. {suggest(reference, labels[projects == project].unique())} Correct it, or choose one "
                "reference for all with --reference."
            )
        centred[:, values.columns.get_indexer(group.index)] -= baselines.setdefault(name, baseline).to_numpy()[:, None]
        baseline_of_project.setdefault(project, name)
    if left_alone:
        expression.warnings.append(
            f"The reference_condition of {listing(left_alone, 3)} is not in the table. "
            "Their log ratios were fitted as given."
        )
    expression.values = pd.DataFrame(centred, values.index, values.columns)
    return replace(
        preparation,
        centring="centred on each project's reference_condition",
        baselines=pd.DataFrame(baselines),
        baseline_of_project=baseline_of_project,
    )


def _reference_samples(samples: pd.DataFrame, in_project: pd.Series, reference: str) -> pd.Index | None:
    """Look in the project first. Another project's condition must be named in full."""
    by_full_name = condition_labels(samples).to_frame()
    for candidates in (samples[in_project], by_full_name):
        try:
            return samples_of_condition(candidates, reference)
        except InputError:
            continue
    return None


def _baseline(values: pd.DataFrame, reference: pd.Index, others: pd.Index) -> pd.Series:
    """The reference's mean. A gene that is missing from it falls back on its mean in the samples being centred."""
    baseline = values[reference].mean(axis=1)
    if (unknown := baseline.isna()).any():
        baseline[unknown] = values.loc[unknown, others].mean(axis=1).fillna(0)
    return baseline.astype(np.float32)
