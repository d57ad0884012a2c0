"""A recording's detections, embeddings and truth in one file of plain arrays, on which a trial is quick."""

import json
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from g2mot_ros.core.appearance import embed_visible
from g2mot_ros.core.tracker import Tracker
from g2mot_ros.evaluation import scores
from g2mot_ros.evaluation.judging import judge
from g2mot_ros.evaluation.runs import gathered
from g2mot_ros.recordings.files import written_atomically
from g2mot_ros.recordings.objects import Objects
from g2mot_ros.recordings.opening import opened
from g2mot_ros.recordings.sources import Source
from g2mot_ros.recordings.steps import Delivery, Setup, Step
from g2mot_ros.stream.cdr import NANOSECONDS

_TRUTH = "truth_"


def prepare(source: Source, setup: Setup, delivery: Delivery, file: Path) -> None:
    """Replay once, to pair the images and embed every box. A file from an earlier run is kept."""
    if file.exists():
        return
    tracker = Tracker(config := setup.tracker_config())
    embedder = config.sections["embedder"].create()
    with opened(source, images=embedder is not None) as recording:
        if not (labelled := recording.truth()):
            raise ValueError(f"{source.path} has no ground truth; add --truth")
        steps, looks = [], []
        for step in recording.replay(tracker, setup, delivery):
            steps.append(step._replace(image=None, detections=None))
            looks.append(None if step.image is None or embedder is None else _embeddings(embedder, step))
    frames = np.array([step.number for step in steps])
    if not len(judged := np.intersect1d(frames, labelled[1])):
        raise ValueError(f"{source.path}: none of the frames that were tracked has truth")
    width = max((each.shape[1] for each in looks if each is not None), default=0)
    filled = [
        each if each is not None and each.shape[1] == width else np.zeros((len(step.boxes), width), np.float32)
        for step, each in zip(steps, looks, strict=True)
    ]
    arrays: dict[str, Any] = {
        "frames": frames,
        "judged": judged,
        "stamps_ns": _times_ns(steps, setup),
        "bounds": np.cumsum([0, *(len(step.boxes) for step in steps)]),
        "boxes": np.concatenate([step.boxes for step in steps]),
        "scores": np.concatenate([step.scores for step in steps]),
        "labels": _as_json(label for step in steps for label in step.labels or [""] * len(step.boxes)),
        "pictured": [each is not None and width > 0 for each in looks],
        "embeddings": np.concatenate(filled),
    }
    for name, column in labelled[0].columns().items():
        arrays[_TRUTH + name] = _as_json(column) if column.dtype == object else column
    with written_atomically(file) as scratch:
        np.savez(scratch, **arrays)


def trial(file: Path, setup: Setup) -> scores.Tally:
    """HOTA's tally for these settings."""
    with np.load(file, allow_pickle=False) as saved:
        arrays = {name: _from_json(each) if each.dtype.kind == "S" else each for name, each in saved.items()}
    truth = Objects(**{name.removeprefix(_TRUTH): each for name, each in arrays.items() if name.startswith(_TRUTH)})
    tracker, labels, shown = Tracker(setup.tracker_config()), arrays["labels"].tolist(), []
    stamps_ns = arrays["stamps_ns"].tolist()
    start_ns = stamps_ns[0]
    for index, (start, end) in enumerate(pairwise(arrays["bounds"].tolist())):
        if index and stamps_ns[index] < stamps_ns[index - 1]:  # the stream let it through, so time has restarted
            start_ns = stamps_ns[index]
            tracker.reset()
        shown.append(
            tracker.update(
                arrays["boxes"][start:end],
                arrays["scores"][start:end],
                stamp=(stamps_ns[index] - start_ns) / NANOSECONDS,
                labels=labels[start:end],
                embeddings=arrays["embeddings"][start:end] if arrays["pictured"][index] else None,
            )
        )
    tracks = gathered(arrays["frames"], shown)
    return scores.tally(truth, tracks, judge(truth, tracks, arrays["judged"]), ["HOTA"])


def _as_json(texts: Iterable[str]) -> bytes:
    """NumPy would pickle these, or pad each to the longest."""
    return json.dumps(list(texts)).encode()


def _from_json(saved: Any) -> Any:
    return np.array(json.loads(saved.item()), object)


def _times_ns(steps: list[Step], setup: Setup) -> list[int]:
    """The stream times frames by their arrival if told to, or if they have no stamps."""
    by_arrival = setup.stream_settings().time_source == "arrival" or not any(step.header.stamp_ns for step in steps)
    return [(by_arrival and step.received_ns) or step.header.stamp_ns for step in steps]


def _embeddings(embedder: Any, step: Step) -> Any:
    assert step.image is not None
    return embed_visible(embedder.embed, step.image, np.nan_to_num(step.boxes))
