"""Small recordings for the tests of replay and evaluation. Bags are written by rosbags, from definitions given here."""

import json
from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from g2mot_ros.cli.main import run

ARRAY = "vision_msgs/msg/Detection2DArray"
ARRAY_3D = "vision_msgs/msg/Detection3DArray"
EPOCH_NS, PERIOD_NS = 1_800_000_000 * 10**9, 100_000_000

_HYPOTHESIS = {"ObjectHypothesis": "string class_id\nfloat64 score"}
_NESTED = "ObjectHypothesis hypothesis"
_LAYOUTS = {  # the centre's package, a result's first fields, a detection's last fields, further types
    "jazzy": (
        "vision_msgs",
        _NESTED,
        "string id",
        _HYPOTHESIS | {"Pose2D": "Point2D position\nfloat64 theta", "Point2D": "float64 x\nfloat64 y"},
    ),
    "galactic": ("geometry_msgs", _NESTED, "string id", _HYPOTHESIS),
    "foxy": (
        "geometry_msgs",
        "string id\nfloat64 score",
        "sensor_msgs/Image source_img\nbool is_tracking\nstring tracking_id",
        {},
    ),
    "noetic": ("geometry_msgs", "int64 id\nfloat64 score", "sensor_msgs/Image source_img", {}),
}


class Types:
    """One distribution's messages."""

    def __init__(self, layout="jazzy", ros1=False):
        self.ros1, self.layout = ros1, layout
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
        package, result, tail, further = _LAYOUTS[layout]
        texts = further | {
            "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
            "Detection2D": f"std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\n{tail}",
            "ObjectHypothesisWithPose": f"{result}\ngeometry_msgs/PoseWithCovariance pose",
            "BoundingBox2D": f"{package}/Pose2D center\nfloat64 size_x\nfloat64 size_y",
            "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
            "Detection3D": f"std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\n{tail}",
            "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
        }
        parsed = (get_types_from_msg(text, f"vision_msgs/msg/{name}") for name, text in texts.items())
        self.store.register({name: fields for each in parsed for name, fields in each.items()})

    def make(self, kind, **given):
        """A message from nested dictionaries. Keys that this layout lacks are passed over, and the rest are zero."""
        values = {}
        for name, (node, detail) in self.store.fielddefs[kind][1]:
            if node.name == "NAME":
                values[name] = self.make(detail, **given.get(name, {}))
            elif node.name == "BASE":
                values[name] = (str if detail[0] == "string" else lambda x=0: x)(
                    *[given[name]] if name in given else []
                )
            elif detail[0][0].name == "NAME":
                values[name] = [self.make(detail[0][1], **each) for each in given.get(name, [])]
            else:
                values[name] = given.get(name, np.zeros(detail[1], detail[0][1][0]))
        return self.store.types[kind](**values)

    def serialise(self, kind, stamp_ns, **fields):
        stamp = dict(zip(("sec", "nanosec"), divmod(stamp_ns, 10**9), strict=True))
        message = self.make(kind, header={"stamp": stamp, "frame_id": "eye"}, **fields)
        return bytes((self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr)(message, kind))

    def boxes(self, stamp_ns, rows):
        """Rows are (id, x, y, w, h, score, label)."""
        detections = []
        for name, x, y, w, h, score, label in rows:
            centre = {"x": x + w / 2, "y": y + h / 2}
            result = {"hypothesis": {"class_id": str(label), "score": score}, "id": label, "score": score}
            box = {"center": {"position": centre, **centre}, "size_x": w, "size_y": h}
            detections.append({"results": [result], "bbox": box, "id": name, "tracking_id": name})
        return self.serialise(ARRAY, stamp_ns, detections=detections)

    def image(self, stamp_ns, bgr):
        height, width = bgr.shape[:2]
        fields = {"height": height, "width": width, "encoding": "rgb8", "step": 3 * width}
        return self.serialise("sensor_msgs/msg/Image", stamp_ns, data=bgr[..., ::-1].ravel(), **fields)

    def write(self, path, messages, storage="MCAP", compression=None):
        """Messages are (topic, time, bytes). A topic with `image` in its name carries images."""
        if self.ros1:
            writer = rosbag1.Writer(path)
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for topic, time_ns, data in messages:
                if topic not in connections:
                    kind = "sensor_msgs/msg/Image" if "image" in topic else ARRAY
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], time_ns, data)
        return Path(path)


def stamp_of(number):
    return EPOCH_NS + number * PERIOD_NS


def walkers(number):
    """Two objects on rows of their own, as (id, x, y, w, h)."""
    return [(1, 10 + number % 500, 20, 30, 30), (2, 620 - number % 500, 70, 30, 30)]


def walking(types, frames, topic="/detections"):
    """Messages in which every true box is detected, and recorded 20 ms after its stamp."""
    for number in frames:
        rows = [("", *box, 0.9, 7) for _, *box in walkers(number)]
        yield topic, stamp_of(number) + 20_000_000, types.boxes(stamp_of(number), rows)


def write_rows(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def write_sequence(folder, frames=30, seed=0, score=0.9, info=""):
    """Four objects that wander, with detections that jitter and are sometimes missing."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(50, 400, (4, 2)) + rng.normal(0, 2, (frames, 4, 2)).cumsum(axis=0)
    truth = [(n, i, *xy.round(1), 40, 60) for n, each in enumerate(places, 1) for i, xy in enumerate(each, 1)]
    write_rows(f"{folder}/gt/gt.txt", [(*row, 1, 1, 1) for row in truth])
    seen = [row for row in truth if rng.random() > 0.1]
    write_rows(
        f"{folder}/det/det.txt", [(row[0], -1, *(row[2:] + rng.normal(0, 2, 4)).round(2), score) for row in seen]
    )
    Path(folder, "seqinfo.ini").write_text(f"[Sequence]\nframeRate=10\nseqLength={frames}\n{info}\n")


def g2mot(line):
    return run(line.split())


def evaluated(line):
    """What `g2mot eval` writes as JSON."""
    assert g2mot(f"eval {line} --json figures.json") == 0
    return json.loads(Path("figures.json").read_text())


def refusal(line, capsys):
    """The one line with which a command refuses."""
    capsys.readouterr()
    assert g2mot(line) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1), error
    return error
