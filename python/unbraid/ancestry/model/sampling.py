"""Bounded samples of sites and targets, which keep the cost of a fit from growing with the data."""

import numpy as np
from numpy.typing import NDArray


def distinct_rows(rows: NDArray[np.int32], most: int) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """The distinct rows and how often each occurs; if there are more than `most`, those of an even sample."""
    # Sorting hashes is many times faster than sorting whole rows.
    multipliers = np.random.default_rng(0).integers(2**63, size=rows.shape[1], dtype=np.uint64)
    _, first, repeats = np.unique(rows.astype(np.uint64) @ multipliers, return_index=True, return_counts=True)
    return (rows[first], repeats) if len(first) <= most else distinct_rows(rows[evenly_spaced(len(rows), most)], most)


def evenly_spaced(count: int, most: int) -> NDArray[np.int64]:
    """At most `most` indices below `count`."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)
