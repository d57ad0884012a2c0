"""Probabilities and their log-odds."""

import math

from g2mot_ros.core.kernels import kernel


@kernel
def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


@kernel
def chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
