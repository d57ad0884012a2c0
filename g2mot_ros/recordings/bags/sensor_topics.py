"""Finds the sensors of a bag that has several, or one of 3D boxes."""

import re
from collections.abc import Callable, Collection

from g2mot_ros.fusion.parameters import COMPRESSED, SENSORS, WorldParameters
from g2mot_ros.recordings.bags.bag import Bag
from g2mot_ros.recordings.bags.messages import ARRAYS, COMPRESSED_IMAGE, DETECTIONS_3D, RAW_IMAGE
from g2mot_ros.recordings.bags.salvage import Topic
from g2mot_ros.recordings.bags.space_topics import CALIBRATION, frame_id_of
from g2mot_ros.recordings.sources import Source
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, DETECTIONS, IMAGE

KINDS = {
    CAMERA_INFO: (CALIBRATION,),
    DEPTH: (RAW_IMAGE,),
    IMAGE: (RAW_IMAGE, COMPRESSED_IMAGE),
    DETECTIONS: (*ARRAYS, DETECTIONS_3D),
}
ADVICE = f"name the sensors, as in --set {SENSORS}.NAME.{DETECTIONS}=TOPIC"
_IDENTIFIED = re.compile(r"(^|/)(tracks(_3d)?(/\w+)?|truth)$")


def detection_topics(bag: Bag, source: Source, kinds: Collection[str]) -> list[Topic]:
    """Of these types, the one that `--detections` names, or else those that may hold detections."""
    found = [topic for topic in bag.topics.values() if topic.kind in kinds]
    if source.detections:
        return [topic for topic in found if topic.name.lstrip("/") == source.detections.lstrip("/")]
    given = {name.lstrip("/") for name in (source.truth, source.tracks) if name}
    found = [topic for topic in found if not (_IDENTIFIED.search(topic.name) or topic.name.lstrip("/") in given)]
    return [topic for topic in bag.ending(DETECTIONS, kinds) if topic in found] or found


def found_sensors(bag: Bag, source: Source) -> dict[str, str]:
    """The parameters that would name them. A camera has the topics with its detections' frame_id."""
    solid, flat = detection_topics(bag, source, [DETECTIONS_3D]), detection_topics(bag, source, ARRAYS)
    if not (topics := solid + flat):
        raise ValueError(f"{bag.path} has no topic of detections, only {bag.contents()}")
    for group in (solid, flat):
        if len({frame_id_of(bag, topic) for topic in group}) < len(group):
            listed = " and ".join(topic.name for topic in group)
            raise ValueError(
                f"{bag.path} has {listed}, some of one frame_id; choose one with --detections, or {ADVICE}"
            )
    names = [_name(topic.name.rpartition("/")[0]) for topic in topics]
    if len(set(names) - {""}) < len(names):
        names = [_name(topic.name) for topic in topics]
    if len(set(names) - {""}) < len(names):
        names = [f"sensor{number}" for number in range(1, len(names) + 1)]
    found: dict[str, str] = {}
    for name, topic in zip(names, topics, strict=True):
        channels = {DETECTIONS: topic} | (_of_camera(bag, topic) if topic in flat else {})
        found |= {f"{SENSORS}.{name}.{channel}": each.name for channel, each in channels.items()}
    return found


def routes(
    bag: Bag, parameters: WorldParameters, images: bool, note: Callable[[str], None]
) -> dict[str, list[tuple[str, str]]]:
    """By the bag's name for it, the sensors and channels that each topic goes to."""
    found: dict[str, list[tuple[str, str]]] = {}
    for sensor in parameters.sensors:
        names = parameters.topics_of(sensor)
        if not (detections := _named(bag, names[DETECTIONS], DETECTIONS)):
            note(f"the bag has no {names[DETECTIONS]}, so {sensor} is silent")
            continue
        for channel in [DETECTIONS] if detections.kind == DETECTIONS_3D else names:
            if channel == IMAGE and not images:
                continue
            if topic := _named(bag, names[channel], channel):
                found.setdefault(topic.name, []).append((sensor, channel))
            else:
                note(f"the bag has no {names[channel]}, which is {SENSORS}.{sensor}.{channel}")
    if not found:
        raise ValueError(f"{bag.path} has none of the sensors' detections, only {bag.contents()}")
    return found


def _named(bag: Bag, name: str, channel: str) -> Topic | None:
    """A relative name may have been in the node's namespace."""
    within = [] if name.startswith("/") else bag.ending(name, KINDS[channel])
    return bag.named(name, KINDS[channel]) or (within[0] if len(within) == 1 else None)


def _name(path: str) -> str:
    return "_".join(re.findall("[A-Za-z0-9]+", path)).lstrip("0123456789_")


def _of_camera(bag: Bag, detections: Topic) -> dict[str, Topic]:
    frame_id = frame_id_of(bag, detections)
    found: dict[str, Topic] = {}
    for channel in (CAMERA_INFO, DEPTH, IMAGE):
        topics = [x for x in bag.topics.values() if x.kind in KINDS[channel] and not _IDENTIFIED.search(x.name)]
        topics = [x for x in topics if (DEPTH in x.name.lower()) == (channel == DEPTH)]
        topics = [x for x in topics if frame_id_of(bag, x) == frame_id]
        topics = [x for x in topics if not any(x.name == raw.name + COMPRESSED for raw in topics)]
        if len(topics) > 1 or (channel == CAMERA_INFO and not topics):
            count = " and ".join(topic.name for topic in topics) or f"no {channel}"
            raise ValueError(f"{bag.path} has {count} with the frame_id of {detections.name}; {ADVICE}")
        found |= {channel: topics[0]} if topics else {}
    return found
