"""What all plots share: colours that colour-blind readers can tell apart, and axes."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, then three of Paul Tol's muted colours.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#F0E442", "#332288", "#882255", "#999933")
GREY = "#BBBBBB"
INK = "#222222"
DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis"


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def literal(name: object) -> str:
    """A user's name as a label: matplotlib would read text between dollar signs as a formula."""
    return str(name).replace("$", r"\$")


def shortened(name: object, letters: int = 30) -> str:
    """Cut a long name in the middle, since names often differ only at their ends."""
    text = str(name)
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[-((letters - 1) // 2) :]}"


def label(name: object, letters: int = 30) -> str:
    return literal(shortened(name, letters))


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (7.0, 4.0)) -> Axes:
    """The caller's axes, or new ones of `size` inches, without the top and right frame lines."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def offscreen_axes(size: tuple[float, float] = (7.0, 4.0)) -> Axes:
    """Axes for a file. They bypass pyplot, so no window opens and the caller's figures are left alone."""
    from matplotlib.figure import Figure

    return Figure(figsize=size, layout="constrained").add_subplot()


def say_empty(ax: Axes | None, reason: str) -> Axes:
    """Say why there is nothing to draw."""
    ax = axes_or_new(ax, (5.0, 1.0))
    ax.text(0.5, 0.5, reason, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax
