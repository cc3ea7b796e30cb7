"""Whitening, and a short FastICA run in single precision."""

import numpy as np

from unbraid.ica.model.posterior import Floats

# Directions with less than this share of the largest variance are rounding error, as when a sample is repeated.
RANK_TOLERANCE = 1e-9


def whiten(values: Floats, components: int) -> Floats:
    """Return the leading principal components over genes, each with mean 0 and variance 1.

    This is the matrix that scikit-learn's FastICA iterates on under ``whiten="arbitrary-variance"``, transposed.
    It has fewer than `components` columns if the table's rank is lower.
    """
    centred = values - values.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(values))
    rank = np.count_nonzero(variances > RANK_TOLERANCE * variances[-1])
    leading = np.argsort(-variances)[: min(rank, components)]
    return (centred @ (axes[:, leading] / np.sqrt(variances[leading]))).astype(np.float32)


def fast_ica(white: Floats, iterations: int, rng: np.random.Generator) -> Floats:
    """Rotate whitened columns towards independence: symmetric FastICA with the log-cosh contrast."""
    genes, components = white.shape
    rotation = nearest_orthogonal(rng.standard_normal((components, components), dtype=np.float32))
    for _ in range(iterations):
        squashed = white @ rotation
        np.tanh(squashed, out=squashed)
        slope = 1 - np.einsum("ik,ik->k", squashed, squashed) / genes
        rotation = nearest_orthogonal(white.T @ squashed / genes - rotation * slope)
    return white @ rotation


def nearest_orthogonal(matrix: Floats) -> Floats:
    """Return the matrix with orthonormal columns that is closest to `matrix`, which is square or tall."""
    # An eigendecomposition is several times quicker than the SVD, but needs double precision.
    precise = matrix.astype(np.float64)
    squares, axes = np.linalg.eigh(precise.T @ precise)
    squares = np.maximum(squares, np.finfo(np.float64).eps * squares[-1])
    return (precise @ ((axes / np.sqrt(squares)) @ axes.T)).astype(matrix.dtype)
