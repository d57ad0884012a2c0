"""ODESA (Mykheievskyi et al., 2020): a local feature descriptor as the embedding of a whole object."""

from pathlib import Path
from typing import get_args

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Image, Ints
from g2mot_ros.core.settings import setting
from g2mot_ros.embedders.patches import COLOUR_SPACE_KEY, ColourSpace, crop, in_colour_space
from g2mot_ros.inference.session import InferenceSettings, Session

WEIGHTS = Path(__file__).with_name("weights")


class OdesaSettings(InferenceSettings):
    model: str = setting("", "A model from `g2mot embedder train`; empty for the shipped weights")


class Odesa:
    """A small network that learned from unlabelled photographs, so it suits any kind of object."""

    Settings = OdesaSettings

    def __init__(self, settings: OdesaSettings) -> None:
        self._settings = settings
        self._network: tuple[Session, ColourSpace] | None = None
        # What can fail does so now. The rest waits, since a tracker may never be given an image.
        if settings.model or settings.device not in ("auto", "cpu"):
            self._network = self._open()

    @property
    def provider(self) -> str:
        """ONNX Runtime's name for where the network runs; empty until the network has been needed."""
        return self._network[0].provider if self._network else ""

    def embed(self, image: Image, boxes: Ints) -> Embeddings:
        self._network = self._network or self._open()
        session, colour_space = self._network
        height, width, _ = session.shape
        return np.asarray(session.run(in_colour_space(crop(image, boxes, width, height), colour_space)), np.float32)

    def _open(self) -> tuple[Session, ColourSpace]:
        if self._settings.model:
            session = Session(Path(self._settings.model).expanduser(), self._settings)
        else:
            session = Session(WEIGHTS / "odesa.int8.onnx", self._settings, gpu_model=WEIGHTS / "odesa.fp16.onnx")
        for colour_space in get_args(ColourSpace):
            if session.metadata.get(COLOUR_SPACE_KEY) == colour_space:
                return session, colour_space
        raise ValueError(
            f"the model {self._settings.model} was not made by `g2mot embedder train`; "
            "for other models, set embedder.plugin to onnx"
        )
