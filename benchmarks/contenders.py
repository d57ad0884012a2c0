"""Our presets and thirteen public trackers, behind one interface.

A name is a key of PEERS, or a preset with any settings: "auto motion.caution=0". Peers keep their shipped defaults,
and are told the frame rate, the stamps and the images wherever they take them. None has a re-identification network.
"""

import logging
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import yaml

from g2mot_ros import Tracker


class Contender:
    """`arguments` and `result` convert to and from its own types, so that `update` alone can be timed."""

    takes_stamps = False

    def arguments(self, frame):
        return (np.column_stack([frame.boxes, frame.scores]),)

    def update(self, *arguments):
        return self.tracker.update(*arguments)

    def result(self, output):
        rows = np.asarray(output, float).reshape(len(output), -1) if len(output) else np.empty((0, 5))
        return rows[:, :4], rows[:, 4]

    def track(self, frame):
        """The corners and ids for one frame."""
        return self.result(self.update(*self.arguments(frame)))


class Ours(Contender):
    takes_stamps = True

    def __init__(self, name):
        preset, *settings = name.split()
        pairs = (setting.split("=") for setting in settings)
        self.tracker = Tracker.from_preset(preset, {key: yaml.safe_load(value) for key, value in pairs})

    def arguments(self, frame):
        return (frame,)

    def update(self, frame):
        tracks = self.tracker.update(frame.boxes, frame.scores, stamp=frame.stamp, image=frame.image)
        return tracks.boxes, tracks.ids

    def result(self, output):
        return output


class Roboflow(Contender):
    module, takes_stamps = "trackers", True

    def __init__(self, kind, rate_hz, images, irregular):
        self.follows_camera = images and kind == "BoTSORTTracker"
        camera = {"enable_cmc": images} if kind == "BoTSORTTracker" else {}
        self.tracker = getattr(import_module(self.module), kind)(frame_rate=rate_hz, **camera)

    def arguments(self, frame):
        detections = import_module("supervision").Detections(frame.boxes.copy(), confidence=frame.scores.copy())
        return detections, frame.image if self.follows_camera else None, frame.stamp

    def result(self, output):
        if not len(output):
            return super().result(())
        confirmed = output.tracker_id >= 0
        return output.xyxy[confirmed], output.tracker_id[confirmed]


class Boxmot(Contender):
    """Without its filters for upright pedestrians, which would delete cars and animals."""

    module, takes_stamps = "boxmot", True

    def __init__(self, kind, rate_hz, images, irregular):
        logging.disable(logging.WARNING)
        self.irregular = irregular
        options = {"use_embeddings": False, "use_cmc": images, "frame_rate": round(rate_hz), "variable_dt": irregular}
        options |= {"aspect_ratio_thresh": 1000.0, "min_box_area": 0}
        valid = options.keys() & import_module("boxmot.trackers.config").load_tracker_defaults(kind).keys()
        spec = import_module("boxmot.trackers.specs").TrackerSpec
        self.tracker = import_module(self.module).create_tracker(
            spec(name=kind, options=tuple((key, options[key]) for key in sorted(valid)))
        )

    def arguments(self, frame):
        return with_classes(frame).astype(np.float32), frame.image, frame.stamp if self.irregular else None

    def update(self, rows, image, stamp):
        return self.tracker.update(rows, image, timestamp_s=stamp)


class Arcsort(Contender):
    module = "arcsort"

    def __init__(self, kind, rate_hz, images, irregular):
        import_module("loguru").logger.disable(self.module)
        self.tracker = import_module(self.module).ARCTracker.from_preset(kind, use_cmc=images)

    def arguments(self, frame):
        return with_classes(frame), frame.image


class Pyx(Contender):
    module = "pyxtrackers"

    def __init__(self, kind, rate_hz, images, irregular):
        options = {"BYTETracker": {"frame_rate": round(rate_hz)}, "OCSort": {"det_thresh": 0.5}}
        self.tracker = getattr(import_module(self.module), kind)(**options[kind])
        self.update = self.tracker.update


class Trackforge(Contender):
    module = "trackforge"

    def __init__(self, kind, rate_hz, images, irregular):
        self.update = getattr(import_module(self.module), kind)().update

    def arguments(self, frame):
        rows = np.column_stack([frame.boxes, frame.scores]).tolist()
        return ([([x1, y1, x2 - x1, y2 - y1], score, 0) for x1, y1, x2, y2, score in rows],)

    def result(self, output):
        boxes = np.reshape([track[1] for track in output], (-1, 4))
        return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), np.array([track[0] for track in output])


class Visiontrack(Contender):
    module = "visiontrack_cpp"

    def __init__(self, kind, rate_hz, images, irregular):
        self.update = getattr(import_module(self.module), kind)().update

    def arguments(self, frame):
        return frame.boxes, frame.scores

    def result(self, output):
        return output[1].reshape(-1, 4), output[0]


PEERS = {
    "trackers/sort": (Roboflow, "SORTTracker"),
    "trackers/bytetrack": (Roboflow, "ByteTrackTracker"),
    "trackers/ocsort": (Roboflow, "OCSORTTracker"),
    "trackers/botsort": (Roboflow, "BoTSORTTracker"),
    "trackers/cbiou": (Roboflow, "CBIoUTracker"),
    "boxmot/botsort": (Boxmot, "botsort"),
    "boxmot/occluboost": (Boxmot, "occluboost"),
    "arcsort": (Arcsort, "sportsmot"),
    "pyx/bytetrack": (Pyx, "BYTETracker"),
    "pyx/ocsort": (Pyx, "OCSort"),
    "trackforge/bytetrack": (Trackforge, "BYTETRACK"),
    "trackforge/tracktrack": (Trackforge, "TRACKTRACK"),
    "visiontrack/bytetrack": (Visiontrack, "ByteTracker"),
}


def with_classes(frame):
    return np.column_stack([frame.boxes, frame.scores, np.zeros(len(frame.boxes))])


def installed_peers():
    return [name for name, (adapter, _) in PEERS.items() if find_spec(adapter.module)]


def contender(name, rate_hz, *, images=False, irregular=False):
    if name not in PEERS:
        return Ours(name)
    adapter, kind = PEERS[name]
    return adapter(kind, rate_hz, images, irregular)
