"""Published general-purpose networks, as models for the `onnx` embedder with its default settings."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from g2mot_ros.embedders.training.export import export
from g2mot_ros.inference.tracing import from_timm

DINOV2 = "facebook/dinov2-small"
RESNET = "timm/resnet18.a1_in1k"
_TOKEN_PX = 14


def export_pretrained(name: str, path: Path, width: int, height: int, precision: str) -> None:
    """Download a model and write it for pictures of exactly one size."""
    if name not in (DINOV2, RESNET):
        raise ValueError(f"cannot export {name!r}; valid: {DINOV2}, {RESNET}")
    backbone = _dinov2(width, height) if name == DINOV2 else _resnet()
    export(Pooled(backbone), np.zeros((2, 3, height, width), np.float32), path, precision, {"g2mot.source": name})


class Pooled(torch.nn.Module):
    """A transformers backbone's one vector for a picture: ResNet's mean over places, or DINOv2's class token."""

    def __init__(self, backbone: torch.nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pictures: torch.Tensor) -> Any:
        return self.backbone(pictures).pooler_output.flatten(1)


def _dinov2(width: int, height: int) -> Any:
    if width % _TOKEN_PX or height % _TOKEN_PX:
        raise ValueError(f"{DINOV2} needs sides that are multiples of {_TOKEN_PX}, not {width} and {height}")
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    network: Any = transformers.Dinov2Model.from_pretrained(DINOV2, attn_implementation="eager", use_safetensors=True)
    # The size is fixed, so the position codes are resized once here. In the graph, that step fails in FP16.
    tokens = torch.zeros(1, 1 + width * height // _TOKEN_PX**2, network.config.hidden_size)
    positions = network.embeddings.interpolate_pos_encoding(tokens, height, width).detach()
    network.embeddings.interpolate_pos_encoding = lambda *_: positions
    return network


def _resnet() -> Any:
    published = load_file(hf_hub_download(RESNET, "model.safetensors"))
    weights = {from_timm(name): tensor for name, tensor in published.items() if not name.startswith("fc.")}
    config = transformers.ResNetConfig(hidden_sizes=[64, 128, 256, 512], depths=[2, 2, 2, 2], layer_type="basic")
    network = transformers.ResNetModel(config)
    network.load_state_dict(weights)
    return network
