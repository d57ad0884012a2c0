"""Everything that decides which ODESA weights a training run gives."""

from typing import Literal

from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.embedders.patches import ColourSpace


class Recipe(Settings):
    """The network's variant, the augmentations and the schedule."""

    colour_space: ColourSpace = setting("rgb", "Colour space of the patches")
    patch: Literal["32", "64"] = setting("32", "Side of the square patch", unit="px")
    dimensions: int = setting(128, "Length of an embedding", low=64, high=512)
    width: float = setting(0.5, "Share of the paper's channels in each layer", low=0.125, high=1)
    jitter: bool = setting(True, "Disturb each view's position, scale and orientation")
    flips: bool = setting(True, "Mirror half of the views")
    deformation: bool = setting(True, "Bend each view, as limbs and turning do (not in the paper)")
    clutter: bool = setting(True, "Cut out objects, and vary their backgrounds and occluders (not in the paper)")
    steps: int = setting(6000, "Optimiser steps; 0 gives the untrained network", low=0)
    pairs: int = setting(128, "Matching pairs in a step", low=16, high=4096)
    learning_rate: float = setting(0.005, "Adam's peak rate", low=1e-6, high=1)
    bfloat16: bool = setting(False, "Compute in bfloat16, which is faster only on hardware that has it")
    seed: int = setting(0, "Seed of the initial weights and of every view", low=0, high=2**32 - 1)
