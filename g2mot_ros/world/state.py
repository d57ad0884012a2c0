"""What the world tracker keeps of each object and each sensor, and the form in which the two meet."""

import math
from functools import partial

import numpy as np

from g2mot_ros.core.kernels import single
from g2mot_ros.core.lifecycle.scores import WINDOW
from g2mot_ros.core.table import Layout
from g2mot_ros.world.imm import FILTER, STATE

ROWS = 5  # independent scalar measurements: x, y and z of a 3D box; or a 2D box's four edges, and its range
LABELS = 16  # what is learnt for each label is kept under its code modulo this
SECTORS = 36
UNMEASURED = math.inf  # as a variance

BODY = np.dtype(
    [
        ("imm", FILTER),
        ("mean", float, STATE),  # of the models together
        ("cov", float, (STATE, STATE)),
        # The filter before the frames that share the newest stamp, and their measurements in information form.
        ("prior", FILTER),
        ("origin", float, 3),
        ("information", float, (3, 3)),
        ("pull", float, 3),  # the information matrix times the measured offset from `origin`
        ("frames", np.int64),
        ("doubt", float),  # the greatest in those frames
        ("size", float, 3),
        ("size_weight", float),
        ("yaw", float),
        ("yaw_var", float),
        ("facing", float),  # evidence that `yaw` points forwards and not backwards
        ("floor_z", float),  # NaN unless it stands on a known floor, in which case its centre's z gives its height
        ("is_cuboid", bool),  # it has had a 3D box; otherwise it is an upright ellipsoid
        ("present", bool),  # the sensor that saw it last has not missed it since, and is not overdue
        ("was_standing", bool),
        ("sensor", np.int64),  # that saw it last
        ("due_at", float),  # when that sensor's next frame is overdue
        ("other_seen_at", float),  # by any sensor but that one
        ("odds", float),  # log-odds of existence
        ("trust", float),  # the fading mean of its boxes' log-odds
        ("trust_weight", float),
    ],
    align=True,
)
SCENE = np.dtype([("stamp", float), ("sizes", float, (LABELS, 3))])  # a label's count, mean width and mean height
LAYOUT = Layout("g2mot.world", BODY, partial(single, SCENE))

SENSOR = np.dtype(
    [
        ("number", np.int64),
        ("stamp", float),
        ("interval_s", float),
        ("period_s", float),
        ("frames", np.int64),
        ("boxes", np.int64),
        ("pose", float, (3, 4)),
        ("travel_m", float),  # since its previous frame
        ("turn", float),
        ("scores", WINDOW),
        ("signed_at", float),  # when it last gave a negative score
        ("noise", float, ROWS),  # the logarithm of a learnt factor on each variance
        ("bias", float, ROWS),  # a camera's, as a share of the box's size
        ("aim", float, 2),  # a camera's, in radians
        ("expected", float, LABELS),  # how many tracks it has had in sight
        ("detected", float, LABELS),
        ("labelled", np.int64, LABELS),  # how many of its matched boxes have had each label
        ("reach_m", float, SECTORS),  # a 3D sensor's field of view
        ("shared", float, 3),  # other sensors' tracks in its sight; those of them that it found; its own other boxes
    ],
    align=True,
)
# A detection, as a sensor model reads it. Its `noise` is a factor on each expected variance, or UNMEASURED.
MEASURED = np.dtype([("value", float, ROWS), ("noise", float, ROWS), ("target", float, 4), ("solid", float, 7)])
# What a sensor should measure of a track: `value`, changing by `axis` for each metre that it is away from `at`.
EXPECTED = np.dtype(
    [
        ("at", float, 3),
        ("lag_m", float, 3),  # how far the track has moved since this frame, if that is late
        ("lag_var", float),  # of the process noise in that time
        ("value", float, ROWS),
        ("axis", float, (ROWS, 3)),
        ("var", float, ROWS),
        ("unit", float, ROWS),  # of the values, in which a new object's are spread about evenly
        ("window", float, 4),  # that a detection's `target` must touch
        ("distance", float),
        ("visibility", float),  # 0 out of sight, to 1 in plain view
    ]
)
