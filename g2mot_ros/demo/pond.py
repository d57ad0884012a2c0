"""The look of the demo: a pebbled pond seen from above, and the fish in it."""

import cv2
import numpy as np

from g2mot_ros.core.arrays import Floats, Image

FISH_LENGTH_PX = 58.0
# From the nose to the tip of the tail, as fractions of the length.
SPINE = np.array([0.0, 0.03, 0.1, 0.2, 0.33, 0.47, 0.6, 0.72, 0.8, 0.9, 1.0])
_HALF_WIDTH = np.array([0.025, 0.06, 0.095, 0.12, 0.125, 0.105, 0.075, 0.042, 0.028, 0.08, 0.14])
_TAIL = 8  # the joint at which the tail fin starts
_SUBPIXEL_BITS = 4

_ORANGE, _CREAM, _FIN, _EYE = (28, 112, 248), (228, 240, 252), (140, 188, 236), (30, 30, 40)


def paint_bed(rng: np.random.Generator, width: int, height: int) -> Image:
    """Pebbles and weed under dappled water."""
    bed = np.full((height, width, 3), (52, 48, 20), np.uint8)
    count = width * height // 130
    places, radii = rng.uniform(0, (width, height), (count, 2)), 3 + rng.gamma(2.0, 1.9, count)
    tints = np.array([104, 98, 44]) * rng.uniform(0.65, 1.25, (count, 1)) + rng.normal(0, 4, (count, 3))
    for (x, y), radius, tint, angle in zip(places, radii, tints, rng.uniform(0, 180, count), strict=True):
        for shift, size, light in ((1.5, 2.2, 0.55), (0.0, 2.0, 1.0), (-0.15 * radius, 1.3, 1.1)):
            shape = ((x + shift, y + shift), (size * radius, 0.72 * size * radius), angle)
            cv2.ellipse(bed, shape, (tint * light).tolist(), cv2.FILLED, cv2.LINE_AA)
    for root in rng.uniform(0, (width, height), (width // 70, 2)):
        for angle, reach, light in rng.uniform((0, 14, 0.7), (2 * np.pi, 38, 1.3), (16, 3)):
            along = np.linspace(0, 1, 6)
            blade = root + reach * along[:, None] * np.column_stack([np.cos(angle + along), np.sin(angle + along)])
            cv2.polylines(bed, [blade.astype(np.int32)], False, (62 * light, 118 * light, 44 * light), 2, cv2.LINE_AA)

    def swell(cell_px: int) -> Floats:
        coarse = rng.normal(size=(height // cell_px + 2, width // cell_px + 2))
        return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), np.float64)

    daylight = 1 + 0.13 * swell(130) + 0.22 * np.exp(-((swell(34) / 0.16) ** 2))
    lit = (0.72 * cv2.GaussianBlur(bed, (0, 0), 0.7) + np.array([30, 25, 6])) * daylight[..., None]
    return np.asarray(lit.clip(0, 255), np.uint8)


def outline(spine: Floats) -> Floats:
    """The polygon of a fish whose joints are `spine`: down one side, then back up the other."""
    across = _across(spine) * _HALF_WIDTH[:, None]
    return np.concatenate([spine + across, (spine - across)[::-1]])


def paint_fish(image: Image, spines: Floats) -> None:
    """Paint identical fish and their shadows, in place. A later fish swims over an earlier one."""
    shaded = image.copy()
    for spine in spines:
        _fill(shaded, outline(spine) + np.array([5, 8]), (30, 26, 8))
    cv2.addWeighted(image, 0.55, shaded, 0.45, 0, dst=image)
    for spine in spines:
        edge, across = outline(spine), _across(spine)
        for side in (across, -across):
            fin = [spine[2], spine[3] + 0.19 * side[3], spine[4] + 0.22 * side[4], spine[4] + 0.06 * side[4]]
            _fill(image, np.array(fin), _FIN)
        _fill(image, np.array([*edge[_TAIL : len(SPINE)], spine[-2], *edge[len(SPINE) : -_TAIL]]), _FIN)
        _fill(image, np.concatenate([edge[: _TAIL + 1], edge[-_TAIL - 1 :]]), _ORANGE)
        _fill(image, np.array([edge[3], edge[4], spine[4] * 0.6 + spine[5] * 0.4, edge[-5], spine[3]]), _CREAM)
        _fill(image, np.array([edge[6], edge[7], edge[-8], edge[-7], edge[-6]]), _CREAM)
        for side in (across, -across):
            x, y = np.round((spine[2] + 0.06 * side[2]) * 2**_SUBPIXEL_BITS).astype(int).tolist()
            cv2.circle(image, (x, y), 2**_SUBPIXEL_BITS, _EYE, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)


def _across(spine: Floats) -> Floats:
    """At each joint, a vector across the body as long as the fish."""
    along = np.gradient(spine, axis=0)
    across: Floats = along[:, ::-1] * (-FISH_LENGTH_PX, FISH_LENGTH_PX) / np.linalg.norm(along, axis=1, keepdims=True)
    return across


def _fill(image: Image, polygon: Floats, colour: tuple[int, int, int]) -> None:
    points = np.round(polygon * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(image, [points], colour, cv2.LINE_AA, _SUBPIXEL_BITS)
