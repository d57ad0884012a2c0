"""A frame's embeddings, computed only for the detections that an associator asks about."""

from collections.abc import Callable

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Floats, Image, Ints, Mask


class Appearance:
    """Rows are those of `frame.detections`. A row of zeros means that the detection has no embedding."""

    def __init__(self, count: int, compute: Callable[[Ints], Embeddings]) -> None:
        self._compute = compute
        self._known = np.zeros(count, bool)
        self._embeddings: Embeddings = np.zeros((count, 0), np.float32)

    @property
    def known(self) -> Mask:
        """Which rows have been asked about."""
        return self._known

    @property
    def so_far(self) -> Embeddings:
        """Every row as it was given, with zeros for those that nobody has asked about."""
        return self._embeddings

    def raw(self, rows: Ints) -> Embeddings:
        """As the embedder or the caller gave them. There are no columns until some detection has an embedding."""
        rows = np.arange(len(self._known))[rows]  # a plugin may pass a list or a mask
        missing = np.unique(rows[~self._known[rows]])
        if len(missing):
            fresh = self._compute(missing)
            if fresh.shape[1] > self._embeddings.shape[1]:
                self._embeddings = np.zeros((len(self._known), fresh.shape[1]), np.float32)
            usable = np.isfinite(fresh).all(axis=1)
            self._embeddings[missing[usable], : fresh.shape[1]] = fresh[usable]
            self._known[missing] = True
        return self._embeddings[rows]

    def unit(self, rows: Ints) -> Embeddings:
        """At unit length, so that a dot product is a cosine."""
        return unit_length(self.raw(rows))

    def computed(self) -> Embeddings:
        """Every row at unit length, with zeros for those that nobody has asked about."""
        return unit_length(self._embeddings)


def unit_length(vectors: Embeddings) -> Embeddings:
    lengths = np.sqrt(np.einsum("...d,...d", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-20)))


def embed_visible(embed: Callable[[Image, Ints], Embeddings], image: Image, corners: Floats) -> Embeddings:
    """Run an embedder on the part of each box that lies on the image."""
    height, width = image.shape[:2]
    outward = np.hstack([np.floor(corners[:, :2]), np.ceil(corners[:, 2:])])
    pixels = outward.clip(0, [width, height, width, height]).astype(np.int64)
    visible = (pixels[:, 2:] > pixels[:, :2]).all(axis=1)
    if not visible.any():
        return np.zeros((len(corners), 0), np.float32)
    found = np.asarray(embed(image, pixels[visible]), np.float32)
    if found.ndim != 2 or len(found) != visible.sum():
        raise ValueError(f"the embedder returned shape {found.shape} for {visible.sum()} boxes; expected a row each")
    embeddings = np.zeros((len(corners), found.shape[1]), np.float32)
    embeddings[visible] = found
    return embeddings
