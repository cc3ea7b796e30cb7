"""What the consensus components leave of the table: offsets, their own diffuse weights, and the background."""

from dataclasses import dataclass

import numpy as np

from unbraid.ica.model.background import Background
from unbraid.ica.model.pooling import Moments
from unbraid.ica.model.posterior import Floats
from unbraid.ica.model.problem import Problem

# Background that rises and falls with a module's activity could be either's; the data cannot tell. Each gets half.
DIFFUSE_SHARE = 0.5


@dataclass(frozen=True)
class Remainder:
    diffuse: Moments  # [gene, component], to add to the weights
    background_weights: Moments  # [gene, axis]
    background_activities: Moments  # [sample, axis]
    gene_offsets: Floats  # on top of the problem's gene means
    sample_offsets: Floats

    @classmethod
    def of(cls, problem: Problem, weights: Floats, activities: Floats, variance: Floats) -> Remainder:
        """Split the residual of `weights[gene, component]` and `activities[sample, component]`."""
        genes, samples = problem.values.shape
        residual = problem.values - weights @ activities.T
        gene_offsets: Floats = np.zeros(genes, np.float32)
        sample_offsets: Floats = np.zeros(samples, np.float32)
        background = Background.none(samples)
        if not problem.settings.basic:
            gene_offsets, sample_offsets = _remove_offsets(residual, problem, variance)
            if len(problem.missing[0]):
                Background.learn(residual, variance).fill(residual, problem.missing)
            background = Background.learn(residual, variance)

        diffuse = Moments(np.zeros_like(weights), np.zeros_like(weights))
        if len(background.inflation) and not problem.settings.positive and not problem.settings.orthogonal:
            diffuse = _diffuse_weights(residual, activities, variance, background)
            residual -= diffuse.mean @ activities.T
        return cls(diffuse, *_background_components(residual, variance, background), gene_offsets, sample_offsets)


def mean_activities(gene_means: Floats, weights: Floats, variance: Floats) -> Floats:
    """Project the gene means like a sample. Added to centred activities, this puts their zero at the reference."""
    scaled = (weights / variance[:, None]).T.astype(np.float64)
    return np.linalg.solve(scaled @ weights + np.eye(len(scaled)), scaled @ gene_means).astype(np.float32)


def _remove_offsets(residual: Floats, problem: Problem, variance: Floats) -> tuple[Floats, Floats]:
    """Centre the observed residuals in place, by gene and then by sample, and zero the missing ones."""
    residual[problem.missing] = np.nan
    observed = ~np.isnan(residual)
    gene_offsets = np.mean(residual, axis=1, where=observed)
    residual -= gene_offsets[:, None]
    residual[problem.missing] = 0
    sample_offsets = (1 / variance) @ residual / ((1 / variance) @ observed)
    residual -= sample_offsets
    residual[problem.missing] = 0
    return gene_offsets, sample_offsets


def _diffuse_weights(residual: Floats, activities: Floats, variance: Floats, background: Background) -> Moments:
    """The small normal weights that every gene has on a module, beside the horseshoe's few large ones.

    They are a ridge regression of the residual on the activities, in the coordinates where residuals are independent.
    Their prior variance is a share of the background along each activity, so it is zero where there is no background.
    """
    shrunk = background.shrink(activities.T).astype(np.float64)
    squares = np.sum(shrunk**2, axis=1)
    share = DIFFUSE_SHARE * np.clip(1 - squares / np.sum(activities**2, axis=0), 1e-6, 1)
    ridge = squares * (1 - share) / share
    regression = np.linalg.solve(shrunk @ shrunk.T + np.diag(ridge), shrunk)
    mean = residual @ background.shrink(regression.astype(np.float32)).T
    return Moments(mean, np.outer(variance, share * (1 - share) / squares).astype(np.float32))


def _background_components(residual: Floats, variance: Floats, background: Background) -> tuple[Moments, Moments]:
    """The posterior of the normal weights given the axes, and of each activity given those weights."""
    samples = residual.shape[1]
    reliability = 1 - 1 / background.inflation
    weights = residual @ background.axes * reliability / samples**0.5
    signs = np.where(np.sum(weights**3, axis=0) < 0, -1, 1).astype(np.float32)
    activities = background.axes * signs * samples**0.5
    activity_variance = 1 / (1 + (1 / variance) @ weights**2)
    return (
        Moments(weights * signs, np.outer(variance, reliability / samples)),
        Moments(activities, np.broadcast_to(activity_variance, activities.shape)),
    )
