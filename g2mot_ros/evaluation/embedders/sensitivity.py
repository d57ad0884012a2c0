"""How far an embedding moves when its box slips or is partly covered: our reading of ODESA's Eq. 7 and Eq. 6."""

import numpy as np

from g2mot_ros.core.appearance import embed_visible, unit_length
from g2mot_ros.core.arrays import Embeddings, Floats, Image, Ints
from g2mot_ros.core.protocols import Embedder

REACH = 0.5  # of the box's width and height, each way
OCCLUDER_SHARES = (0.05, 0.10, 0.15, 0.25, 0.35)  # of the box's height, as in Figure D.5
_STEPS = 11
_OCCLUDER_GREY = 128


def misalignment_map(embedder: Embedder, image: Image, box: Ints) -> Floats:
    """The distance from the box's embedding to that of the box shifted down (rows) and right (columns)."""
    shifted = box + np.tile(_offsets(box, REACH), 2)
    return _distances(embedder, image, box, embed_visible(embedder.embed, image, shifted.astype(np.float64)))


def occlusion_map(embedder: Embedder, image: Image, box: Ints, share: float) -> Floats:
    """The distance from the box's embedding to that with a grey square centred on each place in the box."""
    left, top, right, bottom = box.tolist()
    content = image[top:bottom, left:right]
    whole = np.array([[0, 0, right - left, bottom - top]])
    side = max(1, round(share * len(content)))
    found = []
    for x, y in (_offsets(box, 0.5 - 0.5 / _STEPS) + (whole[0, 2:] - side) // 2).tolist():
        covered = content.copy()
        covered[max(y, 0) : y + side, max(x, 0) : x + side] = _OCCLUDER_GREY
        found.append(embedder.embed(covered, whole))
    return _distances(embedder, content, whole[0], np.concatenate(found))


def _offsets(box: Ints, reach: float) -> Ints:
    steps = np.linspace(-reach, reach, _STEPS)
    shares = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    return np.asarray(np.rint(shares * (box[2:] - box[:2])), np.int64)


def _distances(embedder: Embedder, image: Image, box: Ints, disturbed: Embeddings) -> Floats:
    reference = unit_length(embedder.embed(image, box[None]))
    return np.asarray(np.linalg.norm(unit_length(disturbed) - reference, axis=1), np.float64).reshape(_STEPS, _STEPS)
