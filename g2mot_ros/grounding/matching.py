"""Which of a closed-set detector's labels a name stands for. In doubt, none."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from g2mot_ros.grounding.everyday import COCO, FAMILIES
from g2mot_ros.grounding.meaning import Meaning
from g2mot_ros.grounding.wording import singular
from g2mot_ros.inference.text import is_latin

# Cosines by all-MiniLM-L6-v2. Pedestrian and person give 0.65; goat and sheep, 0.63.
LEAST_COSINE = 0.64
RUNNER_UP_COSINE, RUNNER_UP_GAP = 0.7, 0.1
LOOKALIKE_COSINE = 0.8  # shared spelling draws words together: toothpaste and toothbrush give 0.72
DEFINITION_COSINE, DEFINITION_LEAD = 0.45, 0.1


class Match(NamedTuple):
    labels: frozenset[str] = frozenset()
    unjudged: str = ""  # the name's words that the labels do not cover


class Labels:
    """Everyday classes compete even where the detector lacks them, or "car" would settle for "truck"."""

    def __init__(self, labels: Iterable[str], meaning: Callable[[], Meaning]) -> None:
        """`meaning` is called only when spelling cannot decide."""
        self._meaning = meaning
        self._everyday = frozenset(map(singular, COCO))
        self._by_name: dict[str, set[str]] = {}
        for label in labels:
            if name := singular(label):
                self._by_name.setdefault(name, set()).add(label)
        self._worded = [name for name in self._by_name if is_latin(name) and not name.isdigit()]

    def knows(self, text: str) -> bool:
        """Whether this is the name of a class, the detector's or an everyday one."""
        return singular(text) in self._by_name or singular(text) in self._everyday

    def exactly(self, name: str) -> Match:
        """The label with this name, or with its last words."""
        parts = singular(name).split()
        for start in range(len(parts)):
            ending = " ".join(parts[start:])
            labels = self._named([ending]) or self._named(map(singular, FAMILIES.get(ending, ())))
            if labels or ending in self._everyday:
                return Match(labels, " ".join(parts[:start]))
        return Match()

    def by_meaning(self, name: str) -> Match:
        """Words before the last count as part of the name only if they bring it nearer: "mobile phone", not "big"."""
        before, _, last = (name := singular(name)).rpartition(" ")
        whole, alone = self._near(name), self._near(last) if before else {}
        if max(alone.values(), default=0) > max(whole.values(), default=0):
            return Match(self._named(alone), before)
        return Match(self._named(whole))

    def by_definition(self, definition: str) -> Match:
        if not self._worded or not is_latin(definition):
            return Match()
        (best, cosine), (_, second), *_ = self._ranked(definition).items()
        clear = cosine >= DEFINITION_COSINE and cosine - second >= DEFINITION_LEAD
        return Match(self._named([best] if clear else []))

    def _near(self, name: str) -> dict[str, float]:
        candidates = [label for label in self._worded if not {name, label} <= self._everyday]
        if not candidates or not is_latin(name) or name.isdigit():
            return {}
        cosines = self._ranked(name)
        best = max(cosine for label, cosine in cosines.items() if label != name)
        return {label: cosines[label] for label in candidates if _is_same_thing(name, label, cosines[label], best)}

    def _ranked(self, text: str) -> dict[str, float]:
        rivals = sorted({*self._worded, *self._everyday})
        cosines = self._meaning().cosines(text, rivals)
        return {rivals[row]: float(cosines[row]) for row in np.argsort(-cosines)}

    def _named(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset(label for name in names for label in self._by_name.get(name, ()))


def _is_same_thing(name: str, label: str, cosine: float, best: float) -> bool:
    own, other = name.split(), label.split()
    if set(own) & set(other) and not (own[-1] == other[-1] and min(len(own), len(other)) == 1):
        return own[-1] == other[-1] and cosine >= LOOKALIKE_COSINE  # a bus stop is no bus, and wine no wine glass
    if (name.startswith(label[:4]) or label.startswith(name[:4])) and cosine < LOOKALIKE_COSINE:
        return False
    return cosine >= (LEAST_COSINE if cosine == best else max(RUNNER_UP_COSINE, best - RUNNER_UP_GAP))
