"""A few made-up frames that lead a world tracker through all of its compiled code."""

from typing import TYPE_CHECKING

import numpy as np

from g2mot_ros.core.warm_up import warm_up_frames
from g2mot_ros.world.camera import Camera

if TYPE_CHECKING:
    from g2mot_ros.world.tracker import WorldTracker

LOOKING_AHEAD = [[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 2], [0, 0, 0, 1]]


def run_warm_up_frames(world: "WorldTracker", *, images: bool) -> None:
    camera = Camera([[300, 0, 160], [0, 300, 60], [0, 0, 1]], 320, 240, (0.01, 0, 0, 0))
    for frame in warm_up_frames(images=images, embeddings=False):
        corners, shared = frame["boxes"], {name: frame[name] for name in ("scores", "stamp", "labels")}
        solids = np.column_stack([corners[:, :2] / 40, np.ones((len(corners), 5))])
        world.update_3d(solids, **shared)
        depth = np.full((24, 32), 5.0) if frame["stamp"] else None
        world.update_2d(
            corners, **shared, pose=LOOKING_AHEAD, camera=camera, ground_height_m=0.0, image=frame["image"], depth=depth
        )
        world.predict(frame["stamp"])
    world.update_3d([], [], stamp=frame["stamp"] - world.config.settings.max_late_s / 2, sensor="late")
    world.reset()
    scenery = next(warm_up_frames(images=images, embeddings=False))["image"]
    for number in range(10 * images):  # clear views, enough for the gallery to refit its metric
        boxes, image = [[x, 60, x + 40, 160] for x in (40, 140, 240)], np.roll(scenery, number, 1)
        world.update_2d(
            boxes, [0.9] * 3, stamp=number / 2, pose=LOOKING_AHEAD, camera=camera, ground_height_m=0.0, image=image
        )
