"""Learns which directions of an embedding tell this scene's objects apart, without labels.

A track's views are of one object, and objects that are seen together differ. That gives the within-class and the
between-class scatter of linear discriminant analysis, much as in KISSME (Koestinger et al., 2012). Two embeddings are
then compared by their cosine in the discriminant space.
"""

import math
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Floats, Ints
from g2mot_ros.core.kernels import kernel, routine, vectorised

MAX_DIMENSIONS = 128  # a longer embedding is first projected at random, which bounds the cost of a fit
FIRST_BATCH, BATCH_GROWTH, LARGEST_BATCH = 4, 1.6, 800  # samples between fits
MEMORY_VIEWS = 4000.0
WITHIN_SHRINKAGE, BETWEEN_SHRINKAGE = 0.5, 0.3  # the weight of a sphere against each scatter
PRIOR_VIEWS = 60.0  # with fewer, the sphere weighs more than the scatter
PRIOR_OBJECTS = 2.0  # the mean of a few objects is not the mean of their kind, so it is drawn to the origin
OUTLIER = 4.0  # times the median squared offset
LEAST_VAR = 1e-6
VIEW, WITHIN, BETWEEN = range(3)


class Projection(NamedTuple):
    centre: Embeddings
    matrix: Embeddings


class Samples(NamedTuple):
    """What has been seen since the last fit."""

    vectors: Embeddings  # (room, 3, D): a view, its offset from its object's mean, and that mean's from another's
    weights: Floats  # (room, 3)
    filled: Ints  # (1,)


class Metric:
    def __init__(self, dimensions: int) -> None:
        self.dimensions, size = dimensions, min(dimensions, MAX_DIMENSIONS)
        self.projection = Projection(np.zeros(size, np.float32), np.eye(size, dtype=np.float32))
        room = LARGEST_BATCH
        self.samples = Samples(np.zeros((room, 3, size), np.float32), np.zeros((room, 3)), np.zeros(1, np.int64))
        self._reduction = np.zeros((0, size), np.float32)
        if dimensions > size:
            self._reduction = np.random.default_rng(0).standard_normal((dimensions, size), np.float32)
        self._batch = FIRST_BATCH
        self._sum, self._scatters, self._totals = np.zeros(size), np.zeros((2, size, size)), np.zeros(3)

    @property
    def reduction(self) -> Embeddings:
        """Maps an embedding to `MAX_DIMENSIONS`. It has no rows where that is not needed."""
        return self._reduction

    @property
    def is_due(self) -> bool:
        return bool(self.samples.filled[0] >= self._batch)

    def fit(self, objects: int) -> None:
        """Take in the samples, and rewrite `projection` in place."""
        count, self.samples.filled[0] = self.samples.filled[0], 0
        vectors, weights = self.samples.vectors[:count], self.samples.weights[:count].astype(np.float32)
        self._batch = min(round(BATCH_GROWTH * self._batch), LARGEST_BATCH)
        # A track that was on two objects must not teach that they are alike.
        squared = np.square(vectors[:, WITHIN]).sum(axis=1) + LEAST_VAR
        weights[:, WITHIN] *= np.minimum(OUTLIER * np.median(squared) / squared, 1) ** 2
        kept = math.exp(-weights[:, VIEW].sum() / MEMORY_VIEWS)
        self._totals = kept * self._totals + weights.sum(axis=0)
        self._sum = kept * self._sum + weights[:, VIEW] @ vectors[:, VIEW]
        for scatter, kind in zip(self._scatters, (WITHIN, BETWEEN), strict=True):
            scatter[:] = kept * scatter + (weights[:, kind, None] * vectors[:, kind]).T @ vectors[:, kind]
        views, identity = max(self._totals[VIEW], LEAST_VAR), np.eye(len(self._sum), dtype=np.float32)
        within = _shrunk(self._scatters[0] / views, WITHIN_SHRINKAGE + PRIOR_VIEWS / views)
        pairs = max(self._totals[BETWEEN], LEAST_VAR)
        between = _shrunk(self._scatters[1] / (2 * pairs), BETWEEN_SHRINKAGE + PRIOR_VIEWS / views)
        whitening = np.linalg.inv(np.linalg.cholesky(within))
        # After whitening, a direction with between-class variance b keeps b / (b + 1) of its length.
        self.projection.matrix[:] = whitening.T @ (
            identity - np.linalg.inv(whitening @ between @ whitening.T + identity)
        )
        self.projection.centre[:] = self._sum / views * objects / (objects + PRIOR_OBJECTS)


def _shrunk(scatter: Floats, weight: float) -> Embeddings:
    sphere = (np.trace(scatter) / len(scatter) + LEAST_VAR) * np.eye(len(scatter))
    return np.asarray((scatter + weight * sphere) / (1 + weight), np.float32)


@vectorised
def dot(first: Embeddings, second: Embeddings) -> float:
    total = np.float32(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return float(total)


@kernel
def blend(target: Embeddings, kept: float, source: Embeddings, weight: float) -> None:
    """target = kept * target + weight * source"""
    own, other = np.float32(kept), np.float32(weight)
    for index in range(len(target)):
        target[index] = own * target[index] + other * source[index]


@routine
def normalise(vector: Embeddings) -> bool:
    """Whether it had a length."""
    length = math.sqrt(dot(vector, vector))
    has_length = 0 < length < math.inf
    if has_length:
        blend(vector, 1 / length, vector, 0.0)
    return has_length


@routine
def project(projection: Projection, total: Embeddings, weight: float, unit: Embeddings) -> None:
    """Write the direction, in the discriminant space, of the mean of views whose weighted sum is `total`."""
    unit[:] = 0
    for index in range(len(total) if weight > 0 else 0):
        blend(unit, 1.0, projection.matrix[index], total[index] / weight - projection.centre[index])
    normalise(unit)
