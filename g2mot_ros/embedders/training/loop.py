"""A training run that can be stopped at any moment and carried on."""

import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from g2mot_ros.embedders.patches import COLOUR_SPACE_KEY
from g2mot_ros.embedders.recipe import Recipe
from g2mot_ros.embedders.training.export import export
from g2mot_ros.embedders.training.loss import sosnet_loss
from g2mot_ros.embedders.training.network import Network
from g2mot_ros.embedders.training.photos import Photo
from g2mot_ros.embedders.training.views import Views
from g2mot_ros.recordings.files import written_atomically

_SAVE_EVERY_S = 20.0
_WARM_UP_SHARE = 0.02
_WEIGHT_DECAY = 0.01
_CALIBRATION_PATCHES = 1024


class Training:
    """Starts afresh, or from `checkpoint` if that exists. On one machine's CPU, both ways give the same weights."""

    def __init__(self, photos: Sequence[Photo], recipe: Recipe, checkpoint: Path) -> None:
        self._recipe = recipe
        self._checkpoint = checkpoint
        self._views = Views(photos, recipe)
        self._identity = {**recipe.model_dump(), "photos": sum(zlib.crc32(photo.pixels.tobytes()) for photo in photos)}
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.manual_seed(recipe.seed)
        self.network = Network(recipe).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        self.step = 0
        if checkpoint.exists():
            self._restore()

    def losses(self) -> Iterator[float]:
        """Take the remaining steps, yielding the loss of each."""
        saved_at = -np.inf
        while self.step < self._recipe.steps:
            loss = self._take_step()
            if self.step == self._recipe.steps or time.monotonic() - saved_at > _SAVE_EVERY_S:
                self._save()
                saved_at = time.monotonic()
            yield loss

    def export(self, path: Path, precision: str) -> None:
        """Write the model that the `odesa` embedder loads."""
        batches = -(-_CALIBRATION_PATCHES // (2 * self._recipe.pairs)) if precision == "int8" else 1
        samples = np.concatenate([self._views.batch(number) for number in range(batches)])
        metadata = {COLOUR_SPACE_KEY: self._recipe.colour_space, "g2mot.recipe": self._recipe.model_dump_json()}
        export(self.network, samples, path, precision, metadata)

    def _take_step(self) -> float:
        recipe = self._recipe
        warm_up = (self.step + 1) / (_WARM_UP_SHARE * recipe.steps + 1)
        self._optimiser.param_groups[0]["lr"] = recipe.learning_rate * min(warm_up, 1 - self.step / recipe.steps)
        torch.manual_seed(recipe.seed + self.step)  # for dropout
        patches = torch.from_numpy(self._views.batch(self.step)).to(self._device)
        with torch.autocast(self._device, torch.bfloat16, enabled=recipe.bfloat16):
            embeddings = self.network(patches)
        loss = sosnet_loss(embeddings[0::2], embeddings[1::2])
        if not loss.isfinite():
            raise ValueError(
                f"training diverged at step {self.step}; lower learning_rate from {recipe.learning_rate:g}"
            )
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        self._optimiser.step()
        self.step += 1
        return loss.item()

    def _save(self) -> None:
        state = {"network": self.network.state_dict(), "optimiser": self._optimiser.state_dict()}
        with written_atomically(self._checkpoint) as scratch, scratch.open("wb") as file:
            torch.save({"identity": self._identity, "step": self.step, **state}, file)

    def _restore(self) -> None:
        afresh = "delete it or choose another to start afresh"
        try:
            saved = torch.load(self._checkpoint, self._device, weights_only=True)
            changed = [name for name, value in self._identity.items() if saved["identity"][name] != value]
            if not changed:
                self.network.load_state_dict(saved["network"])
                self._optimiser.load_state_dict(saved["optimiser"])
                self.step = int(saved["step"])
        except Exception as error:  # a damaged archive raises nearly anything
            raise ValueError(f"{self._checkpoint} is not a training checkpoint; {afresh}") from error
        if changed:
            raise ValueError(f"the checkpoint {self._checkpoint} was made with other {', '.join(changed)}; {afresh}")
