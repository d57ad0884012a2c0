"""Proposes settings with Optuna, near the preset and a few at a time.

Declared ranges say what is valid, and most of each is useless. With dozens of settings and few trials, changing all at
once would only ever lose to the preset. So a trial takes the best settings so far, and Optuna's TPE picks a few anew.
"""

import random
from collections.abc import Collection
from typing import Any, NamedTuple

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from g2mot_ros.core.config import SELECTORS, Config
from g2mot_ros.core.settings import Declared

BATCH = 4  # trials proposed together. It is fixed, so that the outcome does not depend on the number of workers.

_SECTIONS = ("motion", "associator", "lifecycle")  # the embedder's results are cached
_FREED = 3
_RANDOM_TRIALS = 16
_REMEMBERED = 200  # TPE's time grows with each trial that it is shown
_FACTOR = 4  # a scale may shrink or grow this much
_SHARE = 0.3  # a bounded quantity may move this share of its range
_NARROW = 2  # a range no wider than this, from zero or near its own top, is of a bounded quantity
_WHOLE_STEP = 3


class Trial(NamedTuple):
    values: dict[str, Any]
    hota: float | None  # None where the settings were refused


def space(config: Config, fixed: Collection[str]) -> dict[str, BaseDistribution]:
    """Where to look for each setting that has a declared range, and that is not `fixed`."""
    values, selectors = config.flat(), [key for key, _ in SELECTORS.values()]
    found = {
        key: _around(values[key], declared)
        for key, declared in config.declared().items()
        if key.partition(".")[0] in _SECTIONS and key not in (*selectors, *fixed)
    }
    return {key: each for key, each in found.items() if each and not each.single()}


def propose(where: dict[str, BaseDistribution], history: list[Trial], seed: int) -> list[dict[str, Any]]:
    """The next batch. It depends only on the arguments, so a search that is resumed goes on as if never stopped."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    chance = random.Random(f"{seed} {len(history)}")
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=chance.getrandbits(32))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for values, hota in history[-_REMEMBERED:]:
        if hota is not None:
            study.add_trial(optuna.trial.create_trial(params=values, distributions=where, value=hota))
    proposals = []
    for _ in range(BATCH):
        freed = chance.sample(list(where), min(_FREED, len(where)))
        proposals.append(best(history).values | study.ask({key: where[key] for key in freed}).params)
    return [{key: _rounded(value, where[key]) for key, value in proposal.items()} for proposal in proposals]


def best(history: list[Trial]) -> Trial:
    """The earliest of the best, so that a change with no effect is not kept."""
    return max(history, key=lambda trial: -1 if trial.hota is None else trial.hota)


def _around(value: Any, declared: Declared) -> BaseDistribution | None:
    low, high = declared.low, declared.high
    if isinstance(value, bool) or declared.choices:
        return CategoricalDistribution(declared.choices or (False, True))
    if low is None or high is None:
        return None
    if isinstance(value, int):
        least, most = min(value // _FACTOR, value - _WHOLE_STEP), max(value * _FACTOR, value + _WHOLE_STEP)
        return IntDistribution(int(max(low, least)), int(min(high, most)))
    if value > 0 and low >= 0 and (high - low > _NARROW or 0 < low < high / 100 or value < high / 20):
        return FloatDistribution(max(low, value / _FACTOR), min(high, value * _FACTOR), log=True)
    reach = max(_SHARE * min(high - low, _NARROW), abs(value) * (high - low > _NARROW))
    return FloatDistribution(max(low, value - reach), min(high, value + reach))


def _rounded(value: Any, where: BaseDistribution) -> Any:
    """To the digits that a person would write, so that the file holds just what was tried."""
    if not isinstance(where, FloatDistribution):
        return value
    return min(max(float(f"{value:.5g}"), where.low), where.high)
