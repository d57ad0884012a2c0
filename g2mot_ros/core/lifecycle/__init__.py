"""Births, confirmation and deaths, under the rule that a preset picks."""

from g2mot_ros.core.lifecycle.base import Lifecycle
from g2mot_ros.core.lifecycle.counting import Counting
from g2mot_ros.core.lifecycle.existence import Existence

RULES: dict[str, type[Lifecycle]] = {"counting": Counting, "existence": Existence}
