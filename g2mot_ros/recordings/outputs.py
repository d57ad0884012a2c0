"""The files that a tracked recording is written to. A name's suffix picks the form."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from g2mot_ros.recordings.bag_recording import BagRecording
from g2mot_ros.recordings.bags.messages import DETECTIONS, DETECTIONS_3D
from g2mot_ros.recordings.bags.writer import bag_writer
from g2mot_ros.recordings.boxes import TrackWriter
from g2mot_ros.recordings.files import written_atomically
from g2mot_ros.recordings.recording import Recording
from g2mot_ros.recordings.seqinfo import seqinfo_text
from g2mot_ros.recordings.steps import Setup, Step
from g2mot_ros.stream.detections import Detections
from g2mot_ros.stream.space.messages import encode_markers, encode_tracks_3d
from g2mot_ros.stream.state import encode_state
from g2mot_ros.stream.tracks import encode_tracks

Writer: TypeAlias = Callable[[Step], None]
Form: TypeAlias = Callable[[Path, Recording, Setup], Iterator[Writer]]

_BACKDROP_GREY = 32


def _text(path: Path, _: Recording, __: Setup) -> Iterator[Writer]:
    with path.open("w", encoding="ascii", newline="") as file:
        writer = TrackWriter(file)
        yield lambda step: writer.add(step.number, step.tracks.ids, step.tracks.boxes, step.tracks.scores)
        writer.flush()


def _frame_table(path: Path, _: Recording, __: Setup) -> Iterator[Writer]:
    with path.open("w", encoding="ascii", newline="") as file:

        def write(step: Step) -> None:
            file.write(f"{step.number},{step.header.sec},{step.header.nanosec}\n")

        file.write("frame,sec,nanosec\n")
        yield write


def _seqinfo(path: Path, recording: Recording, _: Setup) -> Iterator[Writer]:
    path.write_text(seqinfo_text(recording.rate_hz, recording.length), encoding="ascii")
    yield lambda _: None


def _video(path: Path, recording: Recording, _: Setup) -> Iterator[Writer]:
    from g2mot_ros.drawing import Drawing  # PyAV loads slowly, and the other forms do not need it
    from g2mot_ros.recordings.video import video_writer

    width, height = recording.canvas_size()
    drawing, backdrop = Drawing(), np.full((height, width, 3), _BACKDROP_GREY, np.uint8)
    with path.open("wb") as file, video_writer(file, recording.rate_hz) as video:
        yield lambda step: video.add(
            drawing.draw(
                backdrop if step.image is None else step.image, step.tracks.ids, step.tracks.boxes, step.tracks.labels
            )
        )


def _bag(path: Path, _: Recording, setup: Setup) -> Iterator[Writer]:
    from g2mot_ros.drawing import colour_of

    with bag_writer(path) as record:

        def write(step: Step) -> None:
            tracks, time_ns = step.tracks, step.header.stamp_ns if step.received_ns is None else step.received_ns
            source = step.detections or Detections.plain(step.header, step.boxes, step.scores, [])
            record("/tracks", DETECTIONS, time_ns, encode_tracks(tracks, source, setup.id_prefix))
            record(
                "/tracks/state", "sensor_msgs/msg/PointCloud2", time_ns, encode_state(tracks, step.header, step.places)
            )
            if step.places:
                record("/tracks_3d", DETECTIONS_3D, time_ns, encode_tracks_3d(tracks, step.places, setup.id_prefix))
                markers = encode_markers(tracks, step.places, setup.id_prefix, colour_of)
                record("/tracks/markers", "visualization_msgs/msg/MarkerArray", time_ns, markers)

        yield write


_FORMS: dict[str, Form] = {".mcap": _bag, ".txt": _text, ".mp4": _video}
SUFFIXES = tuple(_FORMS)


def needs_images(paths: Iterable[Path]) -> bool:
    """Whether any of these outputs shows the pictures."""
    return any(path.suffix.lower() == ".mp4" for path in paths)


@contextmanager
def open_outputs(paths: list[Path], recording: Recording, setup: Setup, keep: Iterable[Path]) -> Iterator[list[Writer]]:
    """Writers to be called once a frame. No file appears until all are complete, and none replaces one of `keep`.

    A bag's text comes with its length and its frames' stamps, which a sequence's folder already tells.
    """
    forms = {path: _FORMS[path.suffix.lower()] for path in paths}
    if isinstance(recording, BagRecording):
        for path in [path for path, form in forms.items() if form is _text]:
            forms |= {path.with_suffix(".frames.csv"): _frame_table, path.with_suffix(".seqinfo.ini"): _seqinfo}
    inputs = [*recording.files, *keep]
    with ExitStack() as stack:
        scratches = {stack.enter_context(written_atomically(path, inputs)): form for path, form in forms.items()}
        yield [stack.enter_context(contextmanager(form)(file, recording, setup)) for file, form in scratches.items()]
