"""KAM-SORT's association (Le Dinh Anh et al., 2024)."""

import math

import numpy as np

from g2mot_ros.associators.observation import ObservationCentric, ObservationSettings
from g2mot_ros.core.appearance import unit_length
from g2mot_ros.core.arrays import Embeddings
from g2mot_ros.core.frame import Frame
from g2mot_ros.core.settings import setting


class KamSettings(ObservationSettings):
    theta_deg: float = setting(
        80.0, "Embeddings this far from their mean give appearance its full weight (theta)", unit="deg", low=1, high=90
    )


class Kam(ObservationCentric):
    """`observation`, with weight moved from appearance to motion as the frame's objects look more alike."""

    Settings = KamSettings

    def __init__(self, settings: KamSettings) -> None:
        super().__init__(settings)
        self._min_score = settings.min_score
        self._widest_spread = 1 - math.cos(math.radians(settings.theta_deg))

    def weights(self, frame: Frame) -> tuple[float, float]:
        """Without embeddings nothing tells the objects apart, which is the homogeneous limit: (2, 0)."""
        spread = 0.0
        if frame.appearance:
            spread = 1 - homogeneity(frame.appearance.raw(np.flatnonzero(frame.detections["score"] >= self._min_score)))
        appearance_weight = min(max(spread / self._widest_spread, 0.0), 1.0)
        return 2 - appearance_weight, appearance_weight


def homogeneity(embeddings: Embeddings) -> float:
    """The mean cosine between the embeddings and their mean."""
    present = embeddings[embeddings.any(axis=1)]
    return float((unit_length(present) @ unit_length(present.mean(axis=0))).mean()) if len(present) else 1.0
