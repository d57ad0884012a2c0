"""The files that a tracked sequence is written to. A name's suffix picks the form."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from g2mot_ros.core.arrays import Image
from g2mot_ros.recordings.boxes import TrackWriter
from g2mot_ros.recordings.files import written_atomically
from g2mot_ros.recordings.seqinfo import MAX_IMAGE_SIDE
from g2mot_ros.recordings.sequence import Frame, Sequence

if TYPE_CHECKING:
    from g2mot_ros.core.tracks import Tracks

Writer: TypeAlias = "Callable[[Frame, Tracks], None]"

_BACKDROP_GREY = 32
_MIN_BACKDROP = (320, 240)


@contextmanager
def _text(path: Path, _: Sequence) -> Iterator[Writer]:
    with path.open("w", encoding="ascii", newline="") as file:
        writer = TrackWriter(file)
        yield lambda frame, tracks: writer.add(frame.number, tracks.ids, tracks.boxes, tracks.scores)
        writer.flush()


@contextmanager
def _video(path: Path, sequence: Sequence) -> Iterator[Writer]:
    from g2mot_ros.drawing import Drawing  # OpenCV and PyAV load slowly, and text needs neither
    from g2mot_ros.recordings.video import video_writer

    drawing, backdrop = Drawing(), _backdrop(sequence)
    with path.open("wb") as file, video_writer(file, sequence.rate_hz) as video:
        yield lambda frame, tracks: video.add(
            drawing.draw(backdrop if frame.image is None else frame.image, tracks.ids, tracks.boxes, tracks.labels)
        )


def _backdrop(sequence: Sequence) -> Image:
    """What is drawn on where there are no pictures: of the sequence's size, or else large enough for its boxes."""
    far = sequence.detections.boxes[:, 2:]
    reach = np.maximum(far[(far <= MAX_IMAGE_SIDE).all(axis=1)].max(axis=0, initial=0), _MIN_BACKDROP)
    width, height = sequence.info.size or np.ceil(reach).astype(int)
    return np.full((height, width, 3), _BACKDROP_GREY, np.uint8)


_FORMS = {".txt": _text, ".mp4": _video}


def needs_images(paths: Iterable[Path]) -> bool:
    """Whether any of these outputs shows the pictures."""
    return any(path.suffix.lower() == ".mp4" for path in paths)


@contextmanager
def open_outputs(paths: list[Path], sequence: Sequence, other_inputs: Iterable[Path] = ()) -> Iterator[list[Writer]]:
    """A writer for each path, to be called once a frame. No file appears until all of them are complete."""
    for path in paths:
        if path.suffix.lower() not in _FORMS:
            raise ValueError(f"the output {path} must end in {' or '.join(_FORMS)}")
    inputs = [*sequence.files, *other_inputs]
    with ExitStack() as stack:
        scratches = [stack.enter_context(written_atomically(path, inputs)) for path in paths]
        yield [stack.enter_context(_FORMS[scratch.suffix.lower()](scratch, sequence)) for scratch in scratches]
