"""Dense background: what growth rate, batches and the like add to every gene.

With normal weights integrated out, background components leave residuals that are correlated across samples:

    residual[i] ~ Normal(0, variance[i] * (I + axes @ diag(inflation - 1) @ axes.T))

Shrinking the table along `axes` makes the residuals independent again, so the sampler needs no columns for them.
"""

from dataclasses import dataclass

import numpy as np

from unbraid.ica.model.posterior import Floats, Indices

MOST_AXES, MOST_INFLATION = 140, 1e4

# No gene counts for more than this many median ones, or the few genes of an unfitted module would pass for background.
LOUDEST_GENE = 4.0

# Pure noise reaches the Marchenko-Pastur edge, and passes it by a little.
EDGE_MARGIN = 1.1

FILLING_STEPS = 3
_TINY = 1e-20


@dataclass(frozen=True)
class Background:
    axes: Floats  # [sample, axis], orthonormal
    inflation: Floats  # [axis]: residual variance along the axis over that of noise, largest first

    @classmethod
    def none(cls, samples: int) -> Background:
        return cls(np.zeros((samples, 0), np.float32), np.ones(0, np.float32))

    @classmethod
    def learn(cls, residual: Floats, variance: Floats) -> Background:
        """Find the axes along which `residual[gene, sample]` varies more than independent noise could."""
        genes, samples = residual.shape
        sizes = np.einsum("ij,ij->i", residual, residual) / variance
        excess_size = np.maximum(sizes / max(LOUDEST_GENE * float(np.median(sizes)), _TINY), 1)
        scaled = residual / np.sqrt(variance * excess_size)[:, None]
        squares, axes = np.linalg.eigh((scaled.T @ scaled).astype(np.float64))
        rank = min(genes, samples)
        squares, axes = squares[::-1][:rank], axes[:, ::-1]
        aspect = rank / max(genes, samples)
        # The median of the Marchenko-Pastur law is close to 1 - aspect / 3.
        noise = max(np.median(squares) / (1 - aspect / 3), squares[0] / MOST_INFLATION, _TINY)
        relative = squares[:MOST_AXES] / noise
        relative = relative[relative > EDGE_MARGIN * (1 + np.sqrt(aspect)) ** 2]
        # Leading eigenvalues are biased upwards; this inverts the bias of a spiked covariance.
        middle = (relative + 1 - aspect) / 2
        excess = (middle + np.sqrt(middle**2 - relative) - 1) * samples / rank
        return cls(axes[:, : len(excess)].astype(np.float32), (1 + excess).astype(np.float32))

    @property
    def share(self) -> float:
        """The part of the residual variance that is background and not noise."""
        excess = float(np.sum(self.inflation - 1))
        return excess / (excess + len(self.axes))

    def shrink(self, rows: Floats) -> Floats:
        """Take `rows[..., sample]` to the coordinates in which residuals are independent."""
        return self._stretch(rows, self.inflation**-0.5)

    def restore(self, rows: Floats) -> Floats:
        """Undo `shrink`."""
        return self._stretch(rows, self.inflation**0.5)

    def fill(self, residual: Floats, missing: tuple[Indices, ...]) -> None:
        """Set the missing residuals, in place, to the background that the gene's other samples suggest."""
        residual[missing] = 0
        for _ in range(FILLING_STEPS if len(missing[0]) else 0):
            residual[missing] -= self._stretch(residual, 1 / self.inflation)[missing]

    def _stretch(self, rows: Floats, factors: Floats) -> Floats:
        stretched: Floats = (rows @ self.axes * (factors - 1)) @ self.axes.T
        stretched += rows
        return stretched
