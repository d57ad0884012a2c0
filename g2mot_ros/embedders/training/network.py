"""ODESA's network: L2-Net with affine batch norm, and three more layers in front for 64 px patches."""

import torch
from torch import Tensor, nn

from g2mot_ros.embedders.recipe import Recipe

# (channels, stride) of each 3x3 convolution. The paper gives only counts of parameters and operations
# (Table C.1); this is the one plan that meets them all and leaves L2-Net intact.
_L2_NET = ((32, 1), (32, 1), (64, 2), (64, 1), (128, 2), (128, 1))
_PLANS = {"32": _L2_NET, "64": ((32, 1), (32, 1), (32, 2), *_L2_NET)}
_LAST_MAP_PX = 8


class Network(nn.Module):
    """Maps uint8 patches (N, side, side, channels), in the recipe's colour space, to unit vectors."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        channels = 1 if recipe.colour_space == "gray" else 3
        layers: list[nn.Module] = []
        for full_width, stride in _PLANS[recipe.patch]:
            width = round(full_width * recipe.width)
            layers += [nn.Conv2d(channels, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
            channels = width
        self.features = nn.Sequential(*layers)
        self.head = nn.Sequential(
            nn.Dropout(0.1),
            nn.Conv2d(channels, recipe.dimensions, _LAST_MAP_PX, bias=False),
            nn.BatchNorm2d(recipe.dimensions),
        )
        # Left to learn, the last shift grows until all embeddings coincide, which the loss prefers on hard pairs.
        self.head[-1].requires_grad_(False)

    def forward(self, patches: Tensor) -> Tensor:
        # A fixed scale, since standardising each patch would discard its mean colour, the best cue there is.
        scaled = patches.permute(0, 3, 1, 2).to(torch.float32) / 127.5 - 1
        return nn.functional.normalize(self.head(self.features(scaled)).flatten(1).float())
