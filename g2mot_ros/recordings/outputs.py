"""The files that a tracked recording is written to. A name's suffix picks the form."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from g2mot_ros.fusion.result import WorldResult
from g2mot_ros.messages.answers import Answers, encode_alone
from g2mot_ros.messages.state import POINT_CLOUD, encode_state
from g2mot_ros.messages.tracks_3d import MARKERS, encode_markers, encode_tracks_3d
from g2mot_ros.pipeline import Result
from g2mot_ros.recordings.bag_recording import BagRecording
from g2mot_ros.recordings.bags.messages import DETECTIONS, DETECTIONS_3D
from g2mot_ros.recordings.bags.writer import bag_writer
from g2mot_ros.recordings.boxes import TrackWriter
from g2mot_ros.recordings.files import written_atomically
from g2mot_ros.recordings.recording import Recording
from g2mot_ros.recordings.seqinfo import seqinfo_text
from g2mot_ros.recordings.world_recording import WorldRecording

Writer: TypeAlias = Callable[[Result], None]
Form: TypeAlias = Callable[[Path, Recording, str], Iterator[Writer]]

_BACKDROP_GREY = 32


def _text(path: Path, recording: Recording, id_prefix: str) -> Iterator[Writer]:
    if id_prefix:
        recording.note("id_prefix is not in the text, where an id is a number")
    with path.open("w", encoding="ascii", newline="") as file:
        writer = TrackWriter(file)
        yield lambda result: writer.add(
            result.event.number, result.tracks.ids, result.tracks.envelopes, result.tracks.scores
        )
        writer.flush()


def _frame_table(path: Path, _: Recording, __: str) -> Iterator[Writer]:
    with path.open("w", encoding="ascii", newline="") as file:

        def write(result: Result) -> None:
            file.write(f"{result.event.number},{result.detections.header.sec},{result.detections.header.nanosec}\n")

        file.write("frame,sec,nanosec\n")
        yield write


def _seqinfo(path: Path, recording: Recording, _: str) -> Iterator[Writer]:
    path.write_text(seqinfo_text(recording.rate_hz, recording.length), encoding="ascii")
    yield lambda _: None


def _video(path: Path, recording: Recording, id_prefix: str) -> Iterator[Writer]:
    from g2mot_ros.drawing import Drawing  # PyAV loads slowly, and the other forms do not need it
    from g2mot_ros.recordings.video import video_writer

    if id_prefix:
        recording.note("id_prefix is not drawn in the video")
    width, height = recording.canvas_size()
    drawing, backdrop = Drawing(), np.full((height, width, 3), _BACKDROP_GREY, np.uint8)
    with path.open("wb") as file, video_writer(file, recording.rate_hz) as video:

        def write(result: Result) -> None:
            if result.camera:
                recording.note("the video shows only the first camera")
                return
            image, tracks = result.cues.image, result.tracks
            video.add(
                drawing.draw(
                    backdrop if image is None else image, tracks.ids, tracks.boxes, tracks.labels, tracks.angles
                )
            )

        yield write


def _bag(path: Path, recording: Recording, id_prefix: str) -> Iterator[Writer]:
    from g2mot_ros.drawing import colour_of

    answers: defaultdict[int, Answers] = defaultdict(lambda: Answers(id_prefix))  # by camera
    with bag_writer(path) as record:

        def write(result: Result) -> None:
            tracks, places, header = result.tracks, result.places, result.detections.header
            time_ns = header.stamp_ns if result.event.received_ns is None else result.event.received_ns
            if result.is_live:
                record("/tracks/live", DETECTIONS, time_ns, encode_alone(tracks, result.detections, id_prefix))
                if places:
                    record("/tracks_3d/live", DETECTIONS_3D, time_ns, encode_tracks_3d(tracks, places, id_prefix))
                return
            kind = recording.type_name
            record("/tracks", kind, time_ns, answers[result.camera].encode(tracks, result.detections, kind))
            record("/tracks/state", POINT_CLOUD, time_ns, encode_state(tracks, header, places))
            if target := result.target:
                record("/tracks/target", DETECTIONS, time_ns, encode_alone(target.tracks, result.detections, id_prefix))
                if place := result.target_place:
                    record(
                        "/tracks_3d/target", DETECTIONS_3D, time_ns, encode_tracks_3d(target.tracks, place, id_prefix)
                    )
            if places:
                record("/tracks_3d", DETECTIONS_3D, time_ns, encode_tracks_3d(tracks, places, id_prefix))
                markers = encode_markers(tracks, places, id_prefix, colour_of)
                record("/tracks/markers", MARKERS, time_ns, markers)

        yield write


_FORMS: dict[str, Form] = {".mcap": _bag, ".txt": _text, ".mp4": _video}
SUFFIXES = tuple(_FORMS)


def needs_images(paths: Iterable[Path]) -> bool:
    """Whether any of these outputs shows the pictures."""
    return any(path.suffix.lower() == ".mp4" for path in paths)


@contextmanager
def open_outputs(
    paths: list[Path], recording: Recording, id_prefix: str, keep: Iterable[Path], *, live: bool = False
) -> Iterator[Writer]:
    """What to call with each result. No file appears until all are complete, and none replaces one of `keep`.

    A bag's text comes with its length and its frames' stamps, which a sequence's folder already tells.
    With `live`, a bag has both kinds of result, and the other forms the live ones.
    """
    forms = {path: _FORMS[path.suffix.lower()] for path in paths}
    if isinstance(recording, BagRecording):
        for path in [path for path, form in forms.items() if form is _text]:
            forms |= {path.with_suffix(".frames.csv"): _frame_table, path.with_suffix(".seqinfo.ini"): _seqinfo}
    if live and set(forms.values()) != {_bag}:
        recording.require_live_frames()
    inputs = [*recording.files, *keep]
    with ExitStack() as stack:
        scratches = {stack.enter_context(written_atomically(path, inputs)): form for path, form in forms.items()}
        writers = [
            (stack.enter_context(contextmanager(form)(file, recording, id_prefix)), form is _bag)
            for file, form in scratches.items()
        ]

        def write(result: Result) -> None:
            for writer, takes_all in writers:
                if takes_all or result.is_live == live:
                    writer(result)

        yield write


@contextmanager
def open_world_outputs(
    paths: list[Path], recording: WorldRecording, keep: Iterable[Path]
) -> Iterator[Callable[[WorldResult], None]]:
    """As `open_outputs`, for bags with world_node's topics."""
    for path in (path for path in paths if _FORMS[path.suffix.lower()] is not _bag):
        raise ValueError(f"{path} cannot hold tracks in metres; give an .mcap, such as out/{{name}}.mcap")
    id_prefix, inputs = recording.pipeline.parameters.driver.id_prefix, [*recording.files, *keep]
    with ExitStack() as stack:
        scratches = [stack.enter_context(written_atomically(path, inputs)) for path in paths]
        records = [stack.enter_context(bag_writer(file)) for file in scratches]

        def write(result: WorldResult) -> None:
            for topic, kind, build in result.messages(id_prefix):
                message = build()
                for record in records:
                    record(f"/{topic}", kind, result.event.received_ns or 0, message)

        yield write
