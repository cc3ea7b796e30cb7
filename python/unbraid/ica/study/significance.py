"""Control of the false discovery rate."""

import numpy as np
from numpy.typing import NDArray


def benjamini_hochberg(p_values: NDArray[np.float64], tests: int) -> NDArray[np.float64]:
    """Return q-values for the smallest p-values of `tests` tests; those not given count as 1.

    SciPy's version needs every p-value, and pairs of regulators run to millions.
    """
    order = np.argsort(p_values, kind="stable")
    scaled = p_values[order] * tests / np.arange(1, len(order) + 1)
    q_values = np.empty(len(order))
    q_values[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(q_values, 1)
