"""One pass over a sequence, which embeds every sighting with every embedder."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from g2mot_ros.core.appearance import unit_length
from g2mot_ros.core.arrays import Embeddings, Floats, Ints
from g2mot_ros.core.protocols import Embedder
from g2mot_ros.evaluation.embedders.sightings import Shot, Sightings


@dataclass(frozen=True)
class Survey:
    """Rows are sightings, in order of time."""

    ids: Ints
    stamps: Floats
    unit: dict[str, Embeddings]
    fullest: Shot  # the one whose boxes cover the most pixels

    @classmethod
    def take(cls, sightings: Sightings, embedders: Mapping[str, Embedder]) -> "Survey":
        ids, stamps = [], []
        found: dict[str, list[Embeddings]] = {name: [] for name in embedders}
        fullest = None
        for shot in sightings.shots():
            ids.append(shot.ids)
            stamps.append(np.full(len(shot.ids), shot.stamp))
            for name, embedder in embedders.items():
                found[name].append(np.asarray(embedder.embed(shot.image, shot.boxes), np.float32))
            fullest = max(fullest or shot, shot, key=covered_px)
        if fullest is None:
            raise ValueError(f"every true box of {sightings.sequence.path} lies outside its picture")
        unit = {name: unit_length(np.concatenate(rows)) for name, rows in found.items()}
        for name, rows in unit.items():
            if not np.isfinite(rows).all():
                raise ValueError(f"the embedder {name!r} gave values that are not finite on {sightings.sequence.path}")
        return cls(np.concatenate(ids), np.concatenate(stamps), unit, fullest)


def covered_px(shot: Shot) -> int:
    """The sum of the boxes' areas."""
    return int((shot.boxes[:, 2:] - shot.boxes[:, :2]).prod(axis=1).sum())
