"""report.html of a fit, and its short view in a notebook."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from unbraid import ica, report
from unbraid.ica.findings import findings
from unbraid.ica.plots.modules import Sketcher, sketch_density, sketch_trace
from unbraid.ica.plots.packing import Packer
from unbraid.plotting import offscreen_axes
from unbraid.record import RunRecord
from unbraid.wording import listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unbraid.ica.decomposition import Decomposition

_HEADINGS = {
    "module": "Module",
    "size": "Genes",
    "explained_variance": "Variance (%)",
    "reproducibility": "Reproducibility",
    "r_hat": "R-hat",
    "ess": "ESS",
    "regulator": "Best regulator",
    "regulator_f1": "F1",
}
_LETTERS_OF_GENES = 40
_HEAT_MAP_ROWS = 60  # as many as can all be named
_MOST_MEMBER_ROWS = 300
_MOST_REGULATOR_ROWS = 5
_TRACE_POINTS = 400  # over all chains
_NOTEBOOK_ROWS = 10


def write_fit_report(result: Decomposition, path: Path) -> None:
    enrichment = None if result.network is None or result.M.empty else ica.enrich(result)
    report.write_report(
        path,
        "fit.html",
        _with_effective_settings(result.record),
        findings=findings(result),
        overview=_overview(result),
        figures=_figures(result, enrichment),
        heat_map_rows=_HEAT_MAP_ROWS,
        others=_other_components(result),
        dropped={reason: f"{len(names):,}: {listing(names, 20)}" for reason, names in result.data.dropped.items()},
        has_gene_names="gene_name" in result.data.genes,
        has_network=enrichment is not None,
        circular=result.network_was_prior,
        pages=_module_pages(result, enrichment),
    )


def notebook_view(result: Decomposition) -> str:
    overview = _overview(result)
    return report.render(
        "fit_notebook.html",
        findings=findings(result),
        warnings=result.warnings,
        overview=overview.head(_NOTEBOOK_ROWS),
        more=max(0, len(overview) - _NOTEBOOK_ROWS),
    )


def _with_effective_settings(record: RunRecord) -> RunRecord:
    """Show what the defaults came to, and leave out the options that were not in use."""
    settings = record.details.get("preparation_options", {}) | record.settings | record.details.get("effective", {})
    return replace(record, settings={name: value for name, value in settings.items() if value is not None})


def _overview(result: Decomposition) -> pd.DataFrame:
    table = result.modules.reset_index()
    shown = [name for name in _HEADINGS if result.network is not None or not name.startswith("regulator")]
    strongest = result.members.groupby("module")["gene_name"].agg(_leading_names)
    table = table.assign(explained_variance=100 * table["explained_variance"], ess=table["ess"].round())
    return table[shown].rename(columns=_HEADINGS).assign(**{"Strongest members": table["module"].map(strongest)})


def _leading_names(names: pd.Series) -> str:
    fitting = (names.str.len() + 1).cumsum() <= _LETTERS_OF_GENES
    return " ".join(names.iloc[: max(1, fitting.sum())])


def _other_components(result: Decomposition) -> pd.DataFrame:
    table = result.components.table.drop(result.M.columns)
    strongest = result.components.weights.mean[table.index].abs().idxmax()
    return pd.DataFrame(
        {
            "Component": table.index,
            "Kind": table["kind"].str.replace("_", " "),
            "Variance (%)": 100 * table["explained_variance"],
            "Strongest gene": strongest.map(result.data.gene_names),
            "Most active in": result.components.activities.mean.loc[table.index].abs().idxmax(axis=1),
        }
    )


def _figures(result: Decomposition, enrichment: pd.DataFrame | None) -> dict[str, str]:
    """Only the figures that have something to show."""
    half = (5.4, 3.5)
    plots: dict[str, tuple[Callable[..., Axes], tuple[float, float]]] = {}
    if (result.tau > 0).any():
        plots["tau"] = partial(ica.plot_tau, result), half
    if not result.M.empty:
        plots["variance"] = partial(ica.plot_explained_variance, ica.explained_variance(result)), half
        clusters = ica.cluster_activities(result)
        clusters = clusters[clusters["module"].isin(result.M.columns[:_HEAT_MAP_ROWS])]
        size = min(11, 4 + 0.25 * result.data.conditions.nunique()), min(10, 3.0 + 0.22 * len(clusters))
        plots["heat_map"] = partial(ica.plot_activity_clusters, result, clusters), size
    if result.modules["r_hat"].notna().any():
        plots["convergence"] = partial(ica.plot_convergence, result), half
    if enrichment is not None and len(enrichment):
        rows = min(15, enrichment["module"].nunique())
        plots["enrichment"] = partial(ica.plot_enrichment, enrichment, limit=rows), (6.0, 1.3 + 0.17 * rows)
    plots["noise_trace"] = partial(ica.plot_trace, result), (5.4, 2.6)
    plots["noise_density"] = partial(ica.plot_density, result), (5.4, 2.6)
    return {
        name: report.image_source(plot(ax=offscreen_axes(size)).figure.figure, "svg")
        for name, (plot, size) in plots.items()
    }


def _module_pages(result: Decomposition, enrichment: pd.DataFrame | None) -> dict[str, Any]:
    """What the page's script needs to show any one module."""
    sketcher, packer = Sketcher(result), Packer()
    members = _rows_by_module(
        result.members, ["gene", "gene_name", "weight", "lower", "upper", "probability"], _MOST_MEMBER_ROWS
    )
    columns = ["set", "overlap", "set_size", "precision", "recall", "f1", "q_value"]
    regulators = {} if enrichment is None else _rows_by_module(enrichment, columns, _MOST_REGULATOR_ROWS)
    points = max(20, _TRACE_POINTS // len(result.tau))
    pages = []
    for position, module in enumerate(result.modules.itertuples()):
        chains = [
            packer.pack(sketch)
            for name, trace in result.draws.traces.items()
            for sketch in (sketch_trace(trace[..., position], name, points), sketch_density(trace[..., position], name))
        ]
        pages.append(
            {
                "name": module.Index,
                "facts": _facts(module, len(result.tau)),
                "weights": packer.pack(sketcher.weights(position)),
                "activities": packer.pack(sketcher.activities(position)),
                "chains": chains,
                "members": members.get(module.Index, []),
                "regulators": regulators.get(module.Index, []),
            }
        )
    return {"modules": pages, "pool": packer.pool}


def _facts(module: Any, chains: int) -> str:
    text = f"{module.size:,} genes, explaining {100 * module.explained_variance:.2g}% of the variance."
    if chains > 1:
        text += f" Found by {round(module.reproducibility * chains)} of {chains} chains."
    if pd.notna(module.r_hat):
        text += f" R-hat {module.r_hat:.2f}, effective sample size {module.ess:,.0f}."
    if module.size > _MOST_MEMBER_ROWS:
        text += f" The table has the {_MOST_MEMBER_ROWS} strongest members; members.csv has all."
    return text


def _rows_by_module(table: pd.DataFrame, columns: list[str], limit: int) -> dict[str, list[list[Any]]]:
    rows: dict[str, list[list[Any]]] = {}
    for module, *cells in table.groupby("module").head(limit)[["module", *columns]].itertuples(index=False):
        rows.setdefault(module, []).append(
            [float(f"{cell:.3g}") if isinstance(cell, float) else cell for cell in cells]
        )
    return rows
