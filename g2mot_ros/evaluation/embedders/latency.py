"""What an embedder costs, from image and boxes to vectors (Table C.1)."""

import time
from dataclasses import dataclass

import numpy as np

from g2mot_ros.core.arrays import Image, Ints
from g2mot_ros.core.protocols import Embedder

BATCH = 8
_FEWEST_CALLS = 3
_MOST_CALLS = 200
_BUDGET_S = 2.0


@dataclass(frozen=True)
class Latency:
    """Milliseconds a crop, each the best of many calls, which leaves out other programs' interference."""

    alone_ms: float
    batched_ms: float
    batched_cpu_ms: float


def measure_latency(embedder: Embedder, image: Image, boxes: Ints) -> Latency:
    """Time the largest box alone, and a batch of the largest boxes, repeated if there are too few."""
    largest = boxes[np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(axis=1))]
    alone_ms, _ = _best(embedder, image, largest[:1])
    return Latency(alone_ms, *_best(embedder, image, np.resize(largest, (BATCH, 4))))


def _best(embedder: Embedder, image: Image, boxes: Ints) -> tuple[float, float]:
    spent: list[tuple[float, float]] = []
    deadline = time.perf_counter() + _BUDGET_S
    while len(spent) < _FEWEST_CALLS or (len(spent) < _MOST_CALLS and time.perf_counter() < deadline):
        wall, cpu = time.perf_counter(), time.process_time()
        embedder.embed(image, boxes)
        spent.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall_ms, cpu_ms = (1000 * np.min(spent, axis=0) / len(boxes)).tolist()
    return wall_ms, cpu_ms
