"""JDE's retrieval protocol, as in ODESA's Table C.2: every pair of true boxes, judged by cosine."""

from dataclasses import dataclass

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Floats, Ints

FALSE_ACCEPT_RATES = (1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.1)


@dataclass(frozen=True)
class Retrieval:
    """For each false-accept rate, the share of matching pairs accepted; None where there are too few pairs to tell."""

    matching_pairs: int
    other_pairs: int
    true_positive_rates: tuple[float | None, ...]


def retrieve(unit: Embeddings, ids: Ints, stamps: Floats, within_s: float = np.inf) -> Retrieval:
    """Score all pairs of unit vectors that were seen at most `within_s` apart."""
    judged = np.triu(np.abs(stamps[:, None] - stamps) <= within_s, 1)
    cosines = unit @ unit.T
    same = ids[:, None] == ids
    matching, others = cosines[judged & same], np.sort(cosines[judged & ~same])[::-1]
    rates: list[float | None] = []
    for rate in FALSE_ACCEPT_RATES:
        allowed = int(rate * len(others))
        # Strictly above the first impostor that is not allowed, so that ties earn nothing.
        rates.append(float((matching > others[allowed]).mean()) if allowed and len(matching) else None)
    return Retrieval(len(matching), len(others), tuple(rates))
