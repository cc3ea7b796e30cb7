"""Plots of the whole fit: which components were switched off, and how well the chains agree."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from unbraid.plotting import GREY, axes_or_new, colour, say_empty

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from unbraid.ica.decomposition import Decomposition

_MOST_LEGENDS = 8


def plot_tau(result: Decomposition, *, ax: Axes | None = None) -> Axes:
    """Show the scale τ of each chain's components, from largest to smallest.

    Components that were switched off lie along the bottom. If there is none, raise `components`.
    """
    tau = result.tau
    if not (tau > 0).any():
        return say_empty(ax, f"All {tau.shape[1]:,} components were switched off in every chain.")
    ax = axes_or_new(ax)
    powers = np.arange(np.floor(np.log10(tau[tau > 0].min())), np.ceil(np.log10(tau.max())) + 1)
    off = 10 ** (powers[0] - 0.15 * max(len(powers) - 1, 1))
    shown = min(tau.shape[1], 2 * (tau > 0).sum(axis=1).max() + 5)
    rank = np.arange(1, shown + 1)
    for chain, values in enumerate(tau[:, :shown]):
        name = (
            f"chain {chain + 1}: {(values > 0).sum():,} of {tau.shape[1]:,} on" if len(tau) <= _MOST_LEGENDS else None
        )
        ax.plot(
            rank, np.where(values > 0, values, off), ".-", color=colour(chain), markersize=3, linewidth=0.6, label=name
        )
    ax.set(yscale="log", xlabel="Component, by rank in its chain", ylabel="τ")
    ax.set_yticks([off, *10**powers], ["off", *(f"$10^{{{power:.0f}}}$" for power in powers)])
    ax.minorticks_off()
    ax.locator_params(axis="x", integer=True)
    if len(tau) <= _MOST_LEGENDS:
        ax.legend(frameon=False, fontsize=8, loc="best")
    return ax


def plot_convergence(result: Decomposition, *, ax: Axes | None = None) -> Axes:
    """Show each module's R-hat against its effective sample size, marked by the number of chains that found it."""
    modules, chains = result.modules.dropna(subset=["r_hat", "ess"]), len(result.tau)
    if modules.empty:
        return say_empty(ax, "No module was found by two chains, so there is no R-hat.")
    ax = axes_or_new(ax)
    ax.axhline(1, color=GREY, linewidth=0.7)
    found_by = (modules["reproducibility"] * chains).round().astype(int)
    for missed, group in modules.groupby(chains - found_by):
        name = f"{chains - missed} of {chains} chains: {len(group):,}"
        ax.plot(
            group["ess"], group["r_hat"], "o^sD"[missed % 4], color=colour(missed), markersize=4, alpha=0.8, label=name
        )
    ax.set(xlabel="Effective sample size", ylabel="R-hat", xlim=(0, None))
    ax.legend(title="Modules found by", frameon=False, fontsize=8, title_fontsize=8, loc="best")
    return ax
