"""The colour of what is in a box, by the eleven basic colour names."""

import numpy as np

from g2mot_ros.core.arrays import Floats, Image, Ints
from g2mot_ros.grounding.wording import COLOURS

GRID = 20
LEAST_CHROMA, LEAST_SATURATION = 28, 0.25
BLACK_BELOW, WHITE_ABOVE = 0.46, 0.82  # of the scene's white
DARKEST_WHITE = 200
# White paint is grey in the shade, and black paint where it mirrors the sky. So a thing without a hue is white if this
# share of it is, failing that black if this share is, and otherwise grey.
WHITE_SHARE, BLACK_SHARE = 0.28, 0.18
DULL_WORTH = 0.4  # windows, tyres and shade are black or grey on a thing of any colour
# A point in two boxes is of either thing, and most likely of the nearer one.
COVERED_WORTH, SHARED_WORTH = 0.1, 0.5

_HUES = ((15, "red"), (40, "orange"), (70, "yellow"), (175, "green"), (260, "blue"), (310, "purple"), (340, "pink"))
_BLACK, _GREY, _WHITE, _RED, _ORANGE, _PINK, _BROWN = map(
    COLOURS.index, ("black", "grey", "white", "red", "orange", "pink", "brown")
)


def is_monochrome(image: Image) -> bool:
    sample = image[::7, ::7]
    return bool((sample == sample[..., :1]).all())


def colour_shares(image: Image, boxes: Floats) -> Floats:
    """A row for each box and a column for each of COLOURS. A row sums to the share of its box that is in plain view."""
    steps = (np.arange(GRID) + 0.5) / GRID
    across, down = (grid.ravel() for grid in np.meshgrid(steps, steps))
    weights = np.maximum(1 - 4 * ((across - 0.5) ** 2 + (down - 0.5) ** 2), 0)  # the corners are background
    left, top, right, bottom = boxes.T[..., None]
    x, y = np.floor(left + across * (right - left)), np.floor(top + down * (bottom - top))
    height, width = image.shape[:2]
    seen = weights * ((x >= 0) & (x < width) & (y >= 0) & (y < height)) / weights.sum()
    seen *= _ownership(boxes, x, y)
    white = max(float(np.percentile(image[::16, ::16].max(axis=2), 99)), DARKEST_WHITE)
    names = _names(image[y.clip(0, height - 1).astype(int), x.clip(0, width - 1).astype(int)], white)
    cells = (names + len(COLOURS) * np.arange(len(boxes))[:, None]).ravel()
    totals = np.bincount(cells, seen.ravel(), len(boxes) * len(COLOURS)).reshape(-1, len(COLOURS)).astype(float)
    _pool_plain(totals)
    return np.asarray(totals * (seen.sum(axis=1) / np.maximum(totals.sum(axis=1), 1e-9))[:, None])


def _pool_plain(totals: Floats) -> None:
    """Give each row's black, grey and white to one of the three."""
    black, grey, white = totals[:, [_BLACK, _GREY, _WHITE]].T
    plain = black + grey + white
    is_white = (white >= WHITE_SHARE * plain) & (2 * white >= black)
    winner = np.select([is_white, black >= BLACK_SHARE * plain], [_WHITE, _BLACK], _GREY)
    totals[:, [_BLACK, _GREY, _WHITE]] = 0
    totals[np.arange(len(totals)), winner] = white + DULL_WORTH * (black + grey)


def _ownership(boxes: Floats, x: Floats, y: Floats) -> Floats:
    """How far each box's points count as its own. A box that ends lower in the image is likely to be in front."""
    near = np.asarray(((boxes[:, None, :2] < boxes[:, 2:]) & (boxes[:, None, 2:] > boxes[:, :2])).all(axis=2))
    np.fill_diagonal(near, False)
    worth = np.ones(x.shape)
    for row in np.flatnonzero(near.any(axis=1)).tolist():  # all the pairs of a heap at once would take gigabytes
        left, top, right, bottom = boxes[near[row]].T[..., None]
        inside = (x[row] >= left) & (x[row] < right) & (y[row] >= top) & (y[row] < bottom)
        worth[row, inside.any(axis=0)] = SHARED_WORTH
        worth[row, inside[bottom[:, 0] > boxes[row, 3]].any(axis=0)] = COVERED_WORTH
    return worth


def _names(pixels: Image, white: float) -> Ints:
    import cv2

    hsv = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_BGR2HSV)
    hue, saturation, value = hsv[..., 0], hsv[..., 1], hsv[..., 2]
    light = value / white
    names = np.array([*(COLOURS.index(name) for _, name in _HUES), _RED])[np.digitize(hue, [end for end, _ in _HUES])]
    names[(names == _ORANGE) & (light < 0.7)] = _BROWN
    names[(names == _RED) & (saturation < 0.45) & (light > 0.8)] = _PINK
    names[(names == _PINK) & (light < 0.6)] = _RED
    plain = (saturation < LEAST_SATURATION) | (saturation * value < LEAST_CHROMA)
    return np.where(plain, np.select([light < BLACK_BELOW, light > WHITE_ABOVE], [_BLACK, _WHITE], _GREY), names)
