"""Reads a YAML settings file into dotted keys."""

from os import PathLike
from pathlib import Path
from typing import Any

import yaml

MAX_FILE_BYTES = 1_000_000
MAX_KEYS = 10_000
ROS_MARK = "ros__parameters"
TRACKER_NODE, WORLD_NODE = "g2mot", "g2mot_world"

_GROUPS = "motion associator embedder lifecycle identity detector grounding stream node world sensors".split()  # noqa: SIM905


def read_file(path: str | PathLike[str]) -> dict[str, Any]:
    """Keys may be nested or dotted. Of a ROS parameter file, it reads the wildcard's and the one node's parameters."""
    with Path(path).open("rb") as file:
        text = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(text) > MAX_FILE_BYTES:
            raise ValueError(f"a settings file may hold at most {MAX_FILE_BYTES} bytes")
        flat = _flatten(yaml.compose(text, yaml.SafeLoader))
        if "tracker_type" in flat:
            nearest = "bytetrack" if flat["tracker_type"] == "bytetrack" else "auto"
            advice = f"use --preset {nearest} instead, or `preset: {nearest}` in a file; `g2mot plugins` lists ours"
            raise ValueError(f"this is an Ultralytics tracker file, whose settings have other names here; {advice}")
        return _tracker_node(flat)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None


def _flatten(root: yaml.Node | None) -> dict[str, Any]:
    """Works on YAML's nodes, since loading would silently keep only the last of two equal keys."""
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise ValueError("expected lines of the form `key: value`")
    flat: dict[str, Any] = {}
    pending = [("", root)]
    for visited, (prefix, mapping) in enumerate(pending):
        if visited + len(flat) > MAX_KEYS:
            raise ValueError(f"more than {MAX_KEYS} keys")
        for name, node in mapping.value:
            key = f"{prefix}{name.value}"
            if isinstance(node, yaml.MappingNode):
                pending.append((f"{key}.", node))
            elif node.value == "" and not node.style and name.value in _GROUPS:
                continue  # a heading whose settings are all commented out
            elif key in flat:
                raise ValueError(f"{key} is set twice")
            else:
                flat[key] = yaml.SafeLoader("").construct_document(node)
    return flat


def _tracker_node(flat: dict[str, Any]) -> dict[str, Any]:
    nodes: dict[str, dict[str, Any]] = {}
    for key, value in flat.items():
        node, mark, name = key.partition(f".{ROS_MARK}.")
        if mark:
            nodes.setdefault(node, {})[name] = value
    if not nodes:
        return {key: value for key, value in flat.items() if not key.endswith(ROS_MARK)}
    for key in flat:
        if ROS_MARK not in key.split("."):
            raise ValueError(f"{key} is not under {ROS_MARK}, as the other settings are; check its indentation")
    wildcard = nodes.pop("/**", {})
    names = {node: node.replace(".", "/").rpartition("/")[2] for node in nodes}
    named = ([node for node in nodes if names[node] == name] for name in (TRACKER_NODE, WORLD_NODE))
    ours = next(filter(None, named), list(nodes))
    if len(ours) > 1:
        raise ValueError(f"it holds parameters for several nodes ({', '.join(ours)}); keep one, or name one g2mot")
    return wildcard | (nodes[ours[0]] if ours else {})
