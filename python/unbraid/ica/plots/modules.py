"""Plots of one module: its weights, its activities, and how its chains behaved."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from unbraid.checks import whole_number
from unbraid.errors import InputError
from unbraid.ica.plots.layouts import Conditions, GeneAxis, lay_out_conditions, lay_out_genome, lay_out_ranks
from unbraid.ica.plots.sketch import Floats, Mark, Sketch, draw, padded_range
from unbraid.plotting import GREY, INK, colour
from unbraid.wording import suggest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unbraid.ica.decomposition import Decomposition

_GENE_LABELS = 40
_NOISE = "noise_sd"

_CONDITION_LABELS = 6
_MOST_SAMPLE_DOTS = 600
_MOST_BARS = 2500
_MOST_LEGENDS = 6
_BAR_AREA_POINTS = 560
_DENSITY_POINTS = 50


def plot_weights(result: Decomposition, module: str, *, labels: int = _GENE_LABELS, ax: Axes | None = None) -> Axes:
    """Show a module's weights along the genome, or by rank if genes have no positions.

    Members have their 90% intervals, and up to `labels` of the strongest have names. Dashes mark the threshold.
    """
    whole_number("labels", labels, 0, 1000)
    return draw(Sketcher(result).weights(_position(result, module), labels), ax, module)


def plot_activities(result: Decomposition, module: str, *, ax: Axes | None = None) -> Axes:
    """Show a module's mean activity in each condition, and that of each sample with its 90% interval."""
    return draw(Sketcher(result).activities(_position(result, module)), ax, module)


def plot_trace(
    result: Decomposition, module: str | None = None, quantity: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Show a quantity over the sweeps after warm-up, one line for each chain.

    `quantity` is a key of `result.draws.traces`, by default the first. Without a module, it is the noise level.
    """
    return draw(sketch_trace(*_chains(result, module, quantity)), ax, module or "")


def plot_density(
    result: Decomposition, module: str | None = None, quantity: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Show the posterior density of what `plot_trace` shows, one curve for each chain."""
    return draw(sketch_density(*_chains(result, module, quantity)), ax, module or "")


def _position(result: Decomposition, module: str) -> int:
    return result.M.columns.get_loc(result.require_module(module))


def _chains(result: Decomposition, module: str | None, quantity: str | None) -> tuple[Floats, str]:
    if module is None and quantity in (None, _NOISE):
        return result.draws.noise_sd, _NOISE
    if module is None:
        raise InputError(f"{quantity!r} is traced for each module. Name one.")
    position, traces = _position(result, module), result.draws.traces
    name = next(iter(traces)) if quantity is None else quantity
    if name not in traces:
        raise InputError(f"There is no trace of {name!r}. {suggest(name, traces)}")
    return traces[name][:, :, position], name


class Sketcher:
    """Sketches of a result's modules, which are given by position."""

    def __init__(self, result: Decomposition) -> None:
        self._result = result

    @cached_property
    def _genome(self) -> GeneAxis | None:
        return lay_out_genome(self._result.data.genes)

    @cached_property
    def _conditions(self) -> Conditions:
        return lay_out_conditions(self._result.data)

    def weights(self, module: int, labels: int = _GENE_LABELS) -> Sketch:
        result = self._result
        weight, lower, upper = (table.to_numpy()[:, module] for table in result.weights.tables)
        is_member, names = result.membership.to_numpy()[:, module], result.data.gene_names.to_numpy()
        order = np.argsort(-np.abs(weight), kind="stable")
        members = order[is_member[order]]
        axis = self._genome or lay_out_ranks(order, names, min(len(members), labels))
        x = axis.positions
        # A crowd of members leaves room for fewer names.
        named = members[: labels // 2 if len(members) > 2 * labels else labels] if self._genome else []
        threshold = float(result.modules["threshold"].iloc[module])
        rules = [sign * threshold for sign in (1, -1) if (sign * weight > threshold / 2).any()]
        legend = "members, with 90% intervals"
        return Sketch(
            size=(9.0, 3.6),
            x_label=axis.label,
            y_label="Weight",
            x_range=padded_range(x, margin=0.015),
            y_range=padded_range(weight, lower[members], upper[members], rules),
            marks=[
                Mark("dots", x[~is_member], weight[~is_member], GREY, 2.5, legend="other genes"),
                Mark("stems", x[members], upper[members], colour(5), 1.0, base=lower[members]),
                Mark("dots", x[members], weight[members], colour(0), 4.5, legend=legend, names=list(names[members])),
            ],
            rules=rules,
            labels=[(x[gene], weight[gene], names[gene]) for gene in named],
            crowded=(-threshold / 2, threshold / 2),
            x_ticks=axis.ticks,
            slanted_ticks=axis.ticks is not None,
            dividers=axis.dividers,
        )

    def activities(self, module: int) -> Sketch:
        conditions = self._conditions
        activity, lower, upper = (table.to_numpy()[module] for table in self._result.activities.tables)
        count, at = len(conditions.names), conditions.of_sample
        means = np.bincount(at, activity) / np.bincount(at)
        by_size = np.argsort(-np.abs(means - np.median(means)), kind="stable")
        shown = np.sort(by_size[:_MOST_BARS])
        width = float(np.clip(0.8 * _BAR_AREA_POINTS / count, 0.6, 24))
        names = conditions.names if len(shown) == count else []
        marks = [
            Mark("stems", shown * 1.0, means[shown], colour(5), width, np.zeros(len(shown)), "condition mean", names)
        ]
        extent = [means, np.zeros(1)]
        if len(at) <= _MOST_SAMPLE_DOTS:
            x = at + self._replicate_shifts
            extent += [lower, upper]
            marks += [
                Mark("stems", x, upper, "#666666", 0.5, base=lower),
                Mark(
                    "dots", x, activity, INK, float(np.clip(width / 2, 1.8, 3.5)), legend="samples, with 90% intervals"
                ),
            ]
        named = () if not conditions.axis_label else by_size[:_CONDITION_LABELS]
        return Sketch(
            size=(9.0, 3.9),
            x_label=conditions.axis_label,
            y_label="Activity",
            x_range=(-0.5 - count / 200, count - 0.5 + count / 200),
            y_range=padded_range(*extent, margin=0.15 if len(named) else 0.08),
            marks=marks,
            labels=[(position, means[position], conditions.names[position]) for position in named],
            x_ticks=conditions.ticks,
            slanted_ticks=True,
            dividers=conditions.dividers,
        )

    @cached_property
    def _replicate_shifts(self) -> Floats:
        """Spread the replicates of a condition over its bar."""
        conditions = self._result.data.conditions
        groups = conditions.groupby(conditions)
        bar = min(0.8, 24 * len(self._conditions.names) / _BAR_AREA_POINTS)
        return (bar * ((groups.cumcount() + 0.5) / groups.transform("size") - 0.5)).to_numpy()


def sketch_trace(chains: Floats, quantity: str, most_points: int | None = None) -> Sketch:
    """`chains` is [chain, sweep], and NaN for a chain that did not find the module."""
    sweeps = np.arange(chains.shape[1])[:: -(-chains.shape[1] // (most_points or chains.shape[1]))]
    return Sketch(
        size=(5.6, 2.4),
        x_label="Sweep after warm-up",
        y_label=_in_words(quantity),
        x_range=(0, chains.shape[1]),
        y_range=padded_range(chains[:, sweeps]),
        marks=[
            Mark(
                "line",
                sweeps + 1.0,
                chains[chain, sweeps],
                colour(chain),
                0.7,
                legend=f"chain {chain + 1}" if len(chains) <= _MOST_LEGENDS else "",
            )
            for chain in _present(chains)
        ],
    )


def sketch_density(chains: Floats, quantity: str) -> Sketch:
    """Gaussian kernel estimates, with Scott's bandwidth."""
    limits = padded_range(chains, margin=0.15)
    grid = np.linspace(*limits, _DENSITY_POINTS)
    marks = []
    for chain in _present(chains):
        values = chains[chain]
        bandwidth = max(values.std() * len(values) ** -0.2, grid[1] - grid[0])
        density = np.exp(-0.5 * ((grid[:, None] - values) / bandwidth) ** 2).mean(axis=1) / (
            bandwidth * np.sqrt(2 * np.pi)
        )
        marks.append(Mark("line", grid, density, colour(chain), 1.2))
    top = 1.08 * max((float(mark.y.max()) for mark in marks), default=1.0)
    return Sketch((3.4, 2.4), _in_words(quantity), "Posterior density", limits, (0, top), marks)


def _present(chains: Floats) -> list[int]:
    return np.flatnonzero(np.isfinite(chains).all(axis=1)).tolist()


def _in_words(quantity: str) -> str:
    return quantity.replace("_", " ").capitalize()
