"""Give names to what the model found."""

from dataclasses import replace

import numpy as np
import pandas as pd

from unbraid.ica.compendium import Compendium
from unbraid.ica.components import Components, Estimate, Kind
from unbraid.ica.decomposition import Decomposition
from unbraid.ica.model.posterior import Floats, Posterior
from unbraid.record import RunRecord
from unbraid.wording import listing

_PREFIX = {Kind.MODULE: "iM", Kind.SINGLE_GENE: "single", Kind.BACKGROUND: "background"}
_REGULATOR_COLUMNS = {"set": "regulator", "f1": "regulator_f1", "q_value": "regulator_q_value"}


def label_posterior(
    data: Compendium,
    posterior: Posterior,
    record: RunRecord,
    network: pd.DataFrame | None = None,
    prior_columns: pd.DataFrame | None = None,
) -> Decomposition:
    """Build the result of a fit.

    Parameters
    ----------
    record
        Seed, settings and inputs. What was dropped, and the warnings of `data` and `posterior`, are added here.
    network
        Regulons to find each module's best regulator in.
    prior_columns
        Given if `network` was the prior: how much it weighed, one row for each of the first components.
    """
    components = _components(data, posterior)
    if prior_columns is not None:
        named = prior_columns.set_axis(components.names[: len(prior_columns)])
        components = replace(components, table=components.table.join(named))
    gene_fit = {
        "offset": posterior.gene_offsets,
        "noise_sd": np.sqrt(np.maximum(posterior.noise_variance - posterior.floor, 0)),
        "total_sd": np.sqrt(posterior.noise_variance),
    }
    record = replace(
        record,
        dropped=dict(data.dropped),
        warnings=list(dict.fromkeys([*_input_warnings(data, network), *posterior.warnings, *record.warnings])),
        details=record.details
        | {"misfit_floor": float(posterior.floor), "network_was_prior": prior_columns is not None},
    )
    return _with_regulators(
        Decomposition(
            data=data,
            components=components,
            gene_fit=pd.DataFrame(gene_fit, data.values.index),
            sample_fit=pd.DataFrame({"offset": posterior.sample_offsets}, data.values.columns),
            draws=posterior.draws,
            tau=posterior.tau,
            record=record,
            network=network,
        )
    )


def _input_warnings(data: Compendium, network: pd.DataFrame | None) -> list[str]:
    warnings = [*data.warnings, *(() if network is None else network.attrs.get("warnings", ()))]
    if pairs := data.identical_samples():
        copies = listing((f"{first} = {later}" for first, later in pairs), 3)
        warnings.append(f"Some samples have identical values: {copies}. All were kept; check for a copying slip.")
    return warnings


def _components(data: Compendium, posterior: Posterior) -> Components:
    kinds = pd.Series(posterior.kind, dtype=object)
    numbers = kinds.groupby(kinds).cumcount() + 1
    names = pd.Index([f"{_PREFIX[kind]}{n}" for kind, n in zip(kinds, numbers, strict=True)], object, name="module")

    def by_gene(values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, data.values.index, names, np.float32)

    def by_sample(values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, names, data.values.columns, np.float32)

    table = {
        "kind": kinds.map(str).to_numpy(object),
        "explained_variance": posterior.explained_variance,
        "reproducibility": posterior.reproducibility,
        "r_hat": posterior.rhat,
        "ess": posterior.ess,
        "threshold": posterior.threshold,
    }
    return Components(
        weights=Estimate(*map(by_gene, (posterior.weights, posterior.weights_lower, posterior.weights_upper))),
        activities=Estimate(
            *map(by_sample, (posterior.activities, posterior.activities_lower, posterior.activities_upper))
        ),
        probability=by_gene(posterior.probability),
        membership=pd.DataFrame(posterior.members, data.values.index, names),
        table=pd.DataFrame(table, names),
    )


def _with_regulators(result: Decomposition) -> Decomposition:
    best = pd.DataFrame({"set": np.array([], object), "f1": [], "q_value": []})
    if result.network is not None and not result.M.empty:
        from unbraid.ica.study.enrichment import best_regulators, enrich

        best = best_regulators(enrich(result))
    columns = best[list(_REGULATOR_COLUMNS)].rename(columns=_REGULATOR_COLUMNS).reindex(result.components.names)
    return replace(result, components=replace(result.components, table=result.components.table.join(columns)))
