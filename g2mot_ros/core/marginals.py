"""Association probabilities under a one-to-one constraint, by loopy belief propagation (Williams and Lau, 2014)."""

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints
from g2mot_ros.core.kernels import kernel

ROUNDS = 8


@kernel
def marginals(rows: Ints, columns: Ints, odds: Floats, row_count: int, column_count: int) -> Floats:
    """The probability of each pair, from its odds against its row and its column both staying unmatched."""
    to_row, to_column, probabilities = np.empty(len(odds)), np.empty(len(odds)), np.empty(len(odds))
    by_row, by_column = np.empty(row_count), np.empty(column_count)
    to_row[:] = 1
    for _ in range(ROUNDS):
        for pair in range(len(odds)):
            by_row[rows[pair]] = by_column[columns[pair]] = 0.0
        for pair in range(len(odds)):
            by_row[rows[pair]] += odds[pair] * to_row[pair]
        for pair in range(len(odds)):
            weight = odds[pair] * to_row[pair]
            probabilities[pair] = weight / (1 + by_row[rows[pair]])
            to_column[pair] = odds[pair] / (1 + max(by_row[rows[pair]] - weight, 0.0))
            by_column[columns[pair]] += to_column[pair]
        for pair in range(len(odds)):
            to_row[pair] = 1 / (1 + max(by_column[columns[pair]] - to_column[pair], 0.0))
    return probabilities
