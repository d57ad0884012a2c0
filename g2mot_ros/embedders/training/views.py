"""Matching pairs without labels: two views of the same patch of a photograph.

Positions on a subject are in box units: its true box runs from -1 to 1 on both axes.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.arrays import Floats, Image
from g2mot_ros.embedders.patches import crop, in_colour_space
from g2mot_ros.embedders.recipe import Recipe
from g2mot_ros.embedders.training.photos import Photo

Pixels: TypeAlias = NDArray[Any]  # OpenCV's stubs do not carry a dtype through a call

_CANVAS_REACH = 1.5  # box units; a misplaced box sees beyond its subject
_REGION_PX = (12, 80)
_MESH = 8
_SCENE_SUBJECTS = 16
_LUMA = np.array([0.114, 0.587, 0.299])

# Standard deviations, in box units, radians and natural logarithms.
_PERSPECTIVE = 0.04
_SHIFT = 0.08
_TURN = 0.1
_ZOOM = 0.1
_BEND = 0.07
_ACROSS_AND_DOWN = np.array([1.5, 0.7])  # boxes and upright objects change more sideways
_EXPOSURE = 0.1
_TINT = 0.02
_SHADING = 0.1
_BLACK_LEVEL = 4  # of 255

# How often each thing happens.
_MONOCHROME = 0.05
_SAME_PHOTO = 0.5
_EXTRA_PART = 0.6
_SAME_OUTLINE = 0.5
_SAME_BACKGROUND = 0.2
_OCCLUDED = 0.25
_DISTANT = 0.3


class Views:
    """Draws batches of pairs. A batch depends only on the photos, the recipe and its number."""

    def __init__(self, photos: Sequence[Photo], recipe: Recipe) -> None:
        self._photos = photos
        self._recipe = recipe
        self._side = 2 * int(recipe.patch)
        self._canvas = round(self._side * _CANVAS_REACH)
        shares = np.sqrt([len(photo.keypoints) for photo in photos])
        self._cumulative_share = np.cumsum(shares) / shares.sum()

    def batch(self, number: int) -> Image:
        """The network's input for `pairs` subjects: rows 2i and 2i + 1 show subject i."""
        rng = np.random.default_rng([self._recipe.seed, number])
        views: list[Pixels] = []
        for first in range(0, self._recipe.pairs, _SCENE_SUBJECTS):
            views += self._scene(rng, min(_SCENE_SUBJECTS, self._recipe.pairs - first))
        side = int(self._recipe.patch)
        patches = [crop(view, np.array([[0, 0, view.shape[1], view.shape[0]]]), side, side) for view in views]
        return in_colour_space(np.concatenate(patches), self._recipe.colour_space)

    def _scene(self, rng: np.random.Generator, count: int) -> list[Pixels]:
        """Two views of each of several subjects that share a backdrop and a light, as a tracker's neighbours do."""
        source, palette = self._photo(rng), _palette(rng)
        views = []
        for meshes in self._meshes(rng, 2 * count).reshape(count, 2, _MESH + 2, _MESH + 2, 2):
            subject = self._subject(rng, source if rng.random() < _SAME_PHOTO else self._photo(rng), palette)
            for second, mesh in enumerate(meshes):
                if self._recipe.clutter and not (second and rng.random() < _SAME_OUTLINE):
                    subject[..., 3] = _silhouette(rng, self._canvas)
                views.append(self._warped(subject, mesh))
        if self._recipe.clutter:
            return [_photographed(rng, view) for view in self._cluttered(rng, views, palette)]
        return [_photographed(rng, cv2.cvtColor(view, cv2.COLOR_BGRA2BGR)) for view in views]

    def _cluttered(self, rng: np.random.Generator, views: list[Pixels], palette: Floats) -> Iterator[Pixels]:
        """Each cut-out view before some part of one backdrop, and at times behind another subject."""
        backdrop = self._photo(rng).pixels
        backlight = palette / palette[0].sum() * rng.uniform(0.5, 1.2)
        for row, view in enumerate(views):
            if not (row % 2 and rng.random() < _SAME_BACKGROUND):
                behind = cv2.transform(_window(rng, backdrop, self._side), backlight)
            seen = _over(view, behind)
            yield _occluded(rng, seen, views[row - 2]) if rng.random() < _OCCLUDED else seen

    def _photo(self, rng: np.random.Generator) -> Photo:
        return self._photos[int(np.searchsorted(self._cumulative_share[:-1], rng.random()))]

    def _subject(self, rng: np.random.Generator, photo: Photo, palette: Floats) -> Pixels:
        """A BGRA canvas: the surroundings of a keypoint, or with clutter an object made of up to three of them."""
        canvas = _around_keypoint(rng, photo, self._canvas)
        if self._recipe.clutter:
            for low, high in ((0.4, 0.65), (0.22, 0.35)):
                if rng.random() < _EXTRA_PART:
                    split = round(self._canvas * rng.uniform(low, high))
                    canvas[:split] = _around_keypoint(rng, self._photo(rng), self._canvas)[:split]
        return cv2.cvtColor(cv2.transform(canvas, palette), cv2.COLOR_BGR2BGRA)

    def _meshes(self, rng: np.random.Generator, count: int) -> Floats:
        """For each view, where a coarse mesh over it falls on the subject: (count, mesh, mesh, 2) in box units."""
        steps = (np.arange(-1, _MESH + 1) + 0.5) * 2 / _MESH - 1
        points = np.tile(np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2), (count, 1, 1))
        # Few views are as far off as the worst ones, in a detector's errors and in an object's changes alike.
        strength = rng.uniform(0.3, 1.5, (count, 1, 1))
        linear = np.eye(2) + rng.normal(0, _PERSPECTIVE, (count, 2, 2))
        points = points @ linear / (1 + points @ rng.normal(0, _PERSPECTIVE, (count, 2, 1)))
        if self._recipe.jitter:
            angle = rng.normal(0, _TURN, (count, 1, 1)) * strength
            points = points * np.cos(angle) + points[..., ::-1] * [-1, 1] * np.sin(angle)
            points *= np.exp(rng.normal(0, _ZOOM, (count, 1, 2)) * strength * _ACROSS_AND_DOWN)
            points += rng.normal(0, _SHIFT, (count, 1, 2)) * strength * _ACROSS_AND_DOWN
        if self._recipe.deformation:
            knots = np.linspace(-1, 1, 4)
            centres = np.stack(np.meshgrid(knots, knots), axis=-1).reshape(-1, 2)
            influence = np.exp(-np.square(points[:, :, None] - centres).sum(axis=-1) / 0.25)
            points += influence @ rng.normal(0, _BEND, (count, len(centres), 2)) * strength * _ACROSS_AND_DOWN
        if self._recipe.flips:
            points[rng.random(count) < 0.5, :, 0] *= -1
        return points.reshape(count, len(steps), len(steps), 2)

    def _warped(self, subject: Pixels, mesh: Floats) -> Pixels:
        # The mesh has one more cell all round, because resizing holds the outermost half cell constant.
        cell = self._side // _MESH
        on_canvas = ((mesh / _CANVAS_REACH + 1) * self._canvas / 2 - 0.5).astype(np.float32)
        columns, rows = cv2.split(cv2.resize(on_canvas, None, fx=cell, fy=cell)[cell:-cell, cell:-cell])
        return cv2.remap(subject, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _around_keypoint(rng: np.random.Generator, photo: Photo, side: int) -> Pixels:
    """A region of any size and shape about a keypoint, stretched to a square."""
    centre = photo.keypoints[rng.integers(len(photo.keypoints))]
    size_px = np.exp(rng.uniform(*np.log(_REGION_PX)))
    half = size_px * _CANVAS_REACH / 2 * np.exp(rng.normal(0, 0.3) * np.array([1, -1]))
    left, top = np.maximum(centre - half, 0).astype(int)
    right, bottom = (centre + half).astype(int) + 1
    return cv2.resize(photo.pixels[top:bottom, left:right], (side, side))


def _palette(rng: np.random.Generator) -> Floats:
    """A scene's colour matrix. Photographs are more vivid than what a robot sees, so most scenes are duller."""
    saturation = rng.uniform(0.15, 1.1) if rng.random() > _MONOCHROME else 0.0
    return np.asarray(rng.uniform(0.3, 1.1) * (saturation * np.eye(3) + (1 - saturation) * _LUMA))


def _silhouette(rng: np.random.Generator, side: int) -> Image:
    """The opacity of a body with a few limbs, which roughly fills the box."""
    mask = np.zeros((side, side), np.uint8)
    unit = side / _CANVAS_REACH / 2
    middle = side // 2
    body = (round(unit * rng.uniform(0.45, 1.05)), round(unit * rng.uniform(0.7, 1.05)))
    cv2.ellipse(mask, (middle, middle), body, 0, 0, 360, 255, cv2.FILLED)
    for x, y in (middle + unit * rng.uniform(-0.9, 0.9, (4, 2))).astype(int).tolist():
        cv2.line(mask, (middle, (middle + y) // 2), (x, y), 255, round(unit * rng.uniform(0.2, 0.5)))
    return mask


def _window(rng: np.random.Generator, image: Image, side: int) -> Pixels:
    """Any part of an image, stretched to a square."""
    height, width = (min(round(rng.uniform(24, 160)), limit) for limit in image.shape[:2])
    top, left = rng.integers(image.shape[0] - height + 1), rng.integers(image.shape[1] - width + 1)
    return cv2.resize(image[top : top + height, left : left + width], (side, side))


def _over(front: Pixels, behind: Pixels) -> Pixels:
    """A BGRA picture laid over a BGR one."""
    _, opaque = cv2.threshold(cv2.extractChannel(front, 3), 127, 255, cv2.THRESH_BINARY)
    return cv2.copyTo(cv2.cvtColor(front, cv2.COLOR_BGRA2BGR), opaque, behind.copy())


def _occluded(rng: np.random.Generator, view: Pixels, neighbour: Pixels) -> Pixels:
    """The view with a neighbour reaching into it from one side."""
    angle, distance = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 0.9) * len(view)
    shift = np.array([[1, 0, distance * np.cos(angle)], [0, 1, distance * np.sin(angle)]])
    return _over(cv2.warpAffine(neighbour, shift, view.shape[:2], flags=cv2.INTER_NEAREST), view)


def _photographed(rng: np.random.Generator, view: Pixels) -> Pixels:
    """The view under another exposure, white balance and shading, and at times from further away."""
    gains = np.exp(rng.normal(0, _EXPOSURE) + rng.normal(0, _TINT, 3))
    lit = cv2.transform(view, np.column_stack([np.diag(gains), np.full(3, rng.normal(0, _BLACK_LEVEL))]))
    shading = (128 * np.exp(rng.normal(0, _SHADING, (8, 8, 1)))).clip(0, 255).astype(np.uint8).repeat(3, axis=2)
    lit = cv2.multiply(lit, cv2.resize(shading, lit.shape[:2]), scale=1 / 128)
    if rng.random() < _DISTANT:
        return cv2.resize(lit, (len(lit) // 4, len(lit) // 2), interpolation=cv2.INTER_AREA)
    return lit
