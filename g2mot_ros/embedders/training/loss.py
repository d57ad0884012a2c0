"""SOSNet's loss (Tian et al., 2019): a squared hinge on the hardest negative, plus second-order similarity."""

import torch
from torch import Tensor

_MARGIN = 1.0
_NEIGHBOURS = 8
_DUPLICATE_DISTANCE = 0.008
_BEYOND_ANY_DISTANCE = 4.0


def sosnet_loss(anchors: Tensor, positives: Tensor) -> Tensor:
    """The mean loss of N matching pairs of unit vectors, where every other row is a negative."""
    among_anchors = _distances(anchors, anchors)
    among_positives = _distances(positives, positives)
    across = _distances(anchors, positives)
    negatives = torch.stack([among_anchors, among_positives, across, across.T])
    ignored = torch.eye(len(anchors), dtype=torch.bool, device=anchors.device) | (negatives < _DUPLICATE_DISTANCE)
    negatives = negatives.masked_fill(ignored, _BEYOND_ANY_DISTANCE)

    first_order = (_MARGIN + across.diagonal() - negatives.amin(dim=(0, 2))).clamp(min=0).square()

    nearest = negatives.topk(min(_NEIGHBOURS, len(anchors) - 1), largest=False).indices
    near = torch.zeros_like(ignored).scatter(2, nearest, True).any(dim=0)
    second_order = (((among_anchors - among_positives).square() * (near | near.T)).sum(dim=1) + 1e-6).sqrt()
    return (first_order + second_order).mean()


def _distances(rows: Tensor, columns: Tensor) -> Tensor:
    # The floor keeps the root's gradient finite between identical vectors.
    return (2 - 2 * rows @ columns.T).clamp(min=1e-6).sqrt()
