"""Finds the topics of a bag that 3D needs."""

from collections.abc import Callable
from contextlib import suppress

from g2mot_ros.messages.cdr import MessageError, Reader
from g2mot_ros.recordings.bags.bag import Bag
from g2mot_ros.recordings.bags.messages import RAW_IMAGE
from g2mot_ros.recordings.bags.salvage import Topic
from g2mot_ros.recordings.sources import Source
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, TF, TF_STATIC

CALIBRATION = "sensor_msgs/msg/CameraInfo"
TRANSFORMS = "tf2_msgs/msg/TFMessage"


def space_topics(bag: Bag, source: Source, frames: Topic, fixed: bool, note: Callable[[str], None]) -> dict[str, str]:
    """The node's name for each topic that it would read, by the bag's. Doubt costs the metres and not the tracks."""

    def choose(given: str | None, kind: str, found: list[Topic], option: str, like: Topic) -> Topic | None:
        if given == "none":
            return None
        if given:
            if not (topic := bag.named(given, [kind])):
                raise ValueError(f"{bag.path} has no topic {given}, only {bag.contents()}")
            return topic
        if len(found) > 1:
            found = [topic for topic in found if frame_id_of(bag, topic) == frame_id_of(bag, like)] or found
        if len(found) > 1:
            note(f"the bag has {' and '.join(x.name for x in found)}; none was read, so choose one with {option} TOPIC")
        return found[0] if len(found) == 1 else None

    depths = [topic for topic in bag.topics.values() if topic.kind == RAW_IMAGE and DEPTH in topic.name.lower()]
    depths = bag.ending(DEPTH, [RAW_IMAGE]) or depths
    infos = bag.ending(CAMERA_INFO, [CALIBRATION]) or [x for x in bag.topics.values() if x.kind == CALIBRATION]
    infos = [topic for topic in infos if DEPTH not in topic.name.lower()] or infos
    if not (fixed or source.depth or source.camera_info or depths or len(infos) == 1):
        return {}
    info = choose(source.camera_info, CALIBRATION, infos, "--camera-info", frames)
    topics = {CAMERA_INFO: info, DEPTH: choose(source.depth, RAW_IMAGE, depths, "--depth", info or frames)}
    return {topic.name: name for name, topic in topics.items() if topic} | (tf_topics(bag) if fixed else {})


def tf_topics(bag: Bag) -> dict[str, str]:
    """The node's name for each, by the bag's."""
    topics: dict[str, str] = {}
    for name in (TF, TF_STATIC):
        found = bag.ending(name.lstrip("/"), [TRANSFORMS])
        if len(found) > 1:
            raise ValueError(f"{bag.path} has {' and '.join(x.name for x in found)}, and fixed_frame needs one {name}")
        topics |= {topic.name: name for topic in found}
    return topics


def frame_id_of(bag: Bag, topic: Topic) -> str:
    for _, _, message in bag.messages([topic.name]):
        with suppress(MessageError):
            return Reader(message).header().frame_id.lstrip("/")
    return ""
