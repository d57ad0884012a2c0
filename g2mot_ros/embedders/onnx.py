"""The user's own network as an embedder."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from g2mot_ros.core.arrays import Embeddings, Image, Ints
from g2mot_ros.core.settings import setting
from g2mot_ros.embedders.patches import COLOUR_SPACE_KEY, crop, in_colour_space
from g2mot_ros.inference.session import InferenceSettings, Session


class OnnxSettings(InferenceSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # `mean: 0.5` in YAML

    model: str = setting("", "An ONNX file that maps a batch of pictures to a vector each")
    width: int = setting(0, "Input width; 0 takes the model's own", unit="px", low=0, high=2048)
    height: int = setting(0, "Input height; 0 takes the model's own", unit="px", low=0, high=2048)
    colour: Literal["rgb", "bgr", "gray"] = setting("rgb", "The channels that the model expects")
    mean: str = setting("0.485,0.456,0.406", "Subtracted from pixels scaled to 0..1: one number, or one a channel")
    std: str = setting("0.229,0.224,0.225", "What the pixels are then divided by: one number, or one a channel")
    normalisation: Literal["fixed", "per_patch", "none"] = setting(
        "fixed", "By `mean` and `std`; by each patch's own, as HardNet expects; or none, leaving 0..255"
    )
    output: str = setting("", "The name of the output that holds the embedding; empty for the first")


class Onnx:
    """Any ONNX model from pictures to vectors, such as OSNet, DINOv2 or HardNet."""

    Settings = OnnxSettings

    def __init__(self, settings: OnnxSettings) -> None:
        if not settings.model:
            raise ValueError("the onnx embedder needs embedder.model; `g2mot embedder export` makes one")
        self._settings = settings
        self._session = Session(Path(settings.model).expanduser(), settings)
        self.provider = self._session.provider
        if COLOUR_SPACE_KEY in self._session.metadata:
            raise ValueError(f"the model {settings.model} is an ODESA model; set embedder.plugin to odesa")
        if settings.output not in ("", *self._session.outputs):
            raise ValueError(
                f"embedder.output cannot be {settings.output!r}; valid: {', '.join(self._session.outputs)}"
            )
        if self._session.dtype == np.uint8 and settings.normalisation != "none":
            raise ValueError(f"the model {settings.model} takes bytes, so embedder.normalisation must be none")
        channels = 1 if settings.colour == "gray" else 3
        self._channels_first, self._height, self._width = _layout(self._session.shape, channels, settings)
        if settings.normalisation == "fixed":
            self._mean = 255 * _per_channel("mean", settings.mean, channels, -np.inf)
            self._std = 255 * _per_channel("std", settings.std, channels, 0)
        # Two boxes, so that a model that cannot batch fails here and not on a live frame.
        self.embed(np.zeros((1, 1, 3), np.uint8), np.array([[0, 0, 1, 1]] * 2))

    def embed(self, image: Image, boxes: Ints) -> Embeddings:
        step = self._session.batch  # a crowd's patches at once could take gigabytes
        return np.concatenate([self._batch(image, boxes[first : first + step]) for first in range(0, len(boxes), step)])

    def _batch(self, image: Image, boxes: Ints) -> Embeddings:
        patches = crop(image, boxes, self._width, self._height)
        if self._settings.colour != "bgr":
            patches = in_colour_space(patches, self._settings.colour)
        planes = self._normalised(np.ascontiguousarray(patches.transpose(0, 3, 1, 2), np.float32))
        found = self._session.run(
            planes if self._channels_first else planes.transpose(0, 2, 3, 1), self._settings.output
        )
        if sum(size > 1 for size in found.shape[1:]) != 1:
            raise ValueError(
                f"the model {self._settings.model} gives {found.shape[1:]} for each picture, not a vector; "
                f"embedder.output may be {', '.join(self._session.outputs)}"
            )
        return np.asarray(found.reshape(len(boxes), -1), np.float32)

    def _normalised(self, planes: NDArray[Any]) -> NDArray[Any]:
        if self._settings.normalisation == "fixed":
            planes -= self._mean
            planes /= self._std
        elif self._settings.normalisation == "per_patch":
            planes -= planes.mean(axis=(1, 2, 3), keepdims=True)
            planes /= planes.std(axis=(1, 2, 3), keepdims=True) + 1e-4
        return planes


def _layout(shape: list[int], channels: int, settings: OnnxSettings) -> tuple[bool, int, int]:
    """Whether the channels come first, and the input's height and width."""
    takes = f"the model {settings.model} takes {' x '.join(str(size or '?') for size in shape) or 'one number'}"
    if len(shape) != 3:
        raise ValueError(f"{takes} for each input, which is not a picture")
    channels_first = shape[0] in (1, 3) or shape[2] not in (1, 3)
    own_channels, own_height, own_width = shape if channels_first else (shape[2], *shape[:2])
    if own_channels not in (0, channels):
        raise ValueError(f"{takes}, but embedder.colour {settings.colour!r} gives {channels} channel(s)")
    height, width = settings.height or own_height, settings.width or own_width
    if not (height and width):
        raise ValueError(f"{takes}, so set embedder.height and embedder.width")
    if own_height not in (0, height) or own_width not in (0, width):
        raise ValueError(f"{takes}, but embedder.height and embedder.width ask for {height} x {width}")
    return channels_first, height, width


def _per_channel(name: str, text: str, channels: int, above: float) -> NDArray[np.float32]:
    try:
        values = np.array([float(part) for part in text.strip("[]() ").split(",")], np.float32)
    except ValueError:
        values = np.empty(0, np.float32)
    if len(values) not in (1, channels) or not (np.isfinite(values) & (values > above)).all():
        kind = "positive number" if above == 0 else "number"
        raise ValueError(
            f"embedder.{name} cannot be {text!r}: give one {kind}, or one for each of {channels} channel(s)"
        )
    return values[:, None, None]
