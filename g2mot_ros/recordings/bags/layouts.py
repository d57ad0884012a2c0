"""Brings a topic's messages into the form that the node receives: CDR, in today's layouts."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice
from typing import Any, TypeAlias

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from g2mot_ros.messages.yolo import YOLO_MSGS
from g2mot_ros.recordings.bags.limits import check_box_count
from g2mot_ros.recordings.bags.messages import DETECTIONS, DETECTIONS_3D, bundled, modernised, with_yolo
from g2mot_ros.recordings.bags.salvage import Topic

Translate: TypeAlias = Callable[[bytes], bytes]

_LAYOUTS = {"current": "vision_msgs 4 (or Galactic)", "foxy": "Foxy", "noetic": "Noetic"}
_SAMPLES = 20
_PADDING = 3  # bytes that may follow a CDR message
_IDL_MARK = "=" * 80 + "\nIDL: "


def translator(topic: Topic, samples: Iterable[bytes]) -> tuple[Translate | None, str | None]:
    """How to convert this topic's messages, if they need it, and a note if their layout had to be inferred."""
    if topic.encoding not in ("cdr", "ros1"):
        raise ValueError(f"{topic.name} is serialised as {topic.encoding!r}, and must be cdr or ros1")
    if topic.kind == YOLO_MSGS:
        _check_layout(topic, with_yolo(), "yolo_ros 4's")
    if topic.kind == DETECTIONS_3D:
        _check_layout(topic, bundled(), "vision_msgs 4's")
    if topic.kind != DETECTIONS:
        return (
            (lambda data: bytes(bundled().ros1_to_cdr(data, topic.kind))) if topic.encoding == "ros1" else None
        ), None
    if not topic.definition.strip():
        layout = _infer(topic, samples)
        note = f"the bag has no definition of {topic.name}; it was read with the bundled one of {_LAYOUTS[layout]}"
        return None if layout == "current" else _modernising(bundled(layout), ros1=False), note
    try:
        return _from_definition(topic.definition, topic.encoding == "ros1"), None
    except Exception as error:  # rosbags' parser and code generator raise many kinds
        raise ValueError(f"the bag's definition of {topic.name} cannot be used: {str(error)[:100]}") from error


def _check_layout(topic: Topic, store: Typestore, origin: str) -> None:
    known: Any = store.fielddefs
    types = known | _parsed(topic.definition, topic.kind) if topic.definition.strip() else known
    if topic.encoding != "cdr" or _wire_format(types, topic.kind) != _wire_format(known, topic.kind):
        raise ValueError(f"{topic.name} has another layout of {topic.kind} than {origin}, which is the one read")


def _parsed(text: str, kind: str) -> Any:
    if not text.startswith(_IDL_MARK):
        return get_types_from_msg(text, kind)
    parts = (get_types_from_idl(part.partition("\n")[2]) for part in text.split(_IDL_MARK)[1:])
    return {name: fields for part in parts for name, fields in part.items()}


def _modernising(store: Typestore, ros1: bool) -> Translate:
    def translate(data: bytes) -> bytes:
        check_box_count(data, ros1)
        return modernised((store.deserialize_ros1 if ros1 else store.deserialize_cdr)(data, DETECTIONS))

    return translate


@lru_cache(maxsize=8)  # parsing takes longer than replaying a short bag
def _from_definition(text: str, ros1: bool) -> Translate | None:
    known: Any = bundled().fielddefs
    types = {name: known[name] for name in known if name.startswith("builtin") or not (ros1 or "vision" in name)}
    types |= _parsed(text, DETECTIONS)
    if not ros1 and _wire_format(types, DETECTIONS) == _wire_format(known, DETECTIONS):
        return None
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    store.get_msgdef(DETECTIONS)  # fails now, rather than on every message, if a type is missing
    return _modernising(store, ros1)


def _wire_format(types: Any, kind: str) -> list[object]:
    """A type's fields without their names or nesting, which CDR does not record."""
    flat: list[object] = []
    for _, (node, detail) in types[kind][1]:
        if node.name == "NAME":
            flat += _wire_format(types, detail)
        elif node.name == "SEQUENCE" and detail[0][0].name == "NAME":
            flat.append(_wire_format(types, detail[0][1]))
        else:
            flat.append((node, detail))
    return flat


def _infer(topic: Topic, samples: Iterable[bytes]) -> str:
    """The layout that accounts for every byte of the most messages. An empty array fits all, so it has no vote."""
    fits = ([layout for layout in _LAYOUTS if _fits(layout, data)] for data in samples)
    votes = list(islice((fitting for fitting in fits if len(fitting) < len(_LAYOUTS)), _SAMPLES))
    best = max(_LAYOUTS, key=lambda layout: sum(layout in fitting for fitting in votes))
    if 2 * sum(best in fitting for fitting in votes) < len(votes):
        raise ValueError(f"the bag has no definition of {topic.name}, whose messages fit no known vision_msgs layout")
    return best


def _fits(layout: str, data: bytes) -> bool:
    store = bundled(layout)
    try:
        check_box_count(data)
        again = store.serialize_cdr(store.deserialize_cdr(data, DETECTIONS), DETECTIONS)
    except Exception:  # generated code fails in any way on bytes of another layout
        return False
    return 0 <= len(data) - len(again) <= _PADDING
