"""How near two short texts are in meaning, by a sentence embedder such as MiniLM."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from g2mot_ros.core.arrays import Floats
from g2mot_ros.inference.hub import model_file
from g2mot_ros.inference.session import DeviceSettings, Network
from g2mot_ros.inference.text import load_tokenizer, text_inputs

MAX_TOKENS = 256
TEXTS_KEPT = 8192


class Meaning:
    def __init__(self, model: str) -> None:
        """`model` is a name on the hub or a folder, with tokenizer.json and onnx/model.onnx."""
        self._tokenizer = load_tokenizer(model)
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._network = Network(model_file(model, "onnx/model.onnx"), DeviceSettings(device="cpu"))
        self._vector = lru_cache(TEXTS_KEPT)(self._embed)

    def cosines(self, text: str, others: Sequence[str]) -> Floats:
        return np.array([self._vector(other) @ self._vector(text) for other in others])

    def _embed(self, text: str) -> Floats:
        (tokens,) = self._network.infer(text_inputs(self._tokenizer.encode(text).ids), self._network.outputs[:1])
        mean = tokens[0].mean(axis=0, dtype=float)
        return np.asarray(mean / max(np.linalg.norm(mean), 1e-12))
