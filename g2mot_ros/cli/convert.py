"""`g2mot convert`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from g2mot_ros.cli import options
from g2mot_ros.cli.terminal import one_line, progress, tell


class Transport(str, Enum):
    COMPRESSED = "compressed"
    RAW = "raw"
    NONE = "none"


def convert(
    path: Annotated[Path, typer.Argument(metavar="INPUT", help="A MOTChallenge sequence, video or image folder.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.mcap", help="The bag to write.")],
    images: Annotated[Transport, typer.Option(help="How to store pictures; raw loses nothing.")] = Transport.COMPRESSED,
    detections: Annotated[str | None, typer.Option(metavar="FILE", help="Replaces det/det.txt.")] = None,
    truth: Annotated[str | None, typer.Option(metavar="FILE", help="Replaces gt/gt.txt.")] = None,
    fps: options.Fps = None,
) -> None:
    """Make a bag of a sequence's detections, pictures and truth."""
    options.check_suffix(output, ".mcap")
    from g2mot_ros.recordings import convert as conversion
    from g2mot_ros.recordings.bags.bag import bag_files
    from g2mot_ros.recordings.sequence_recording import SequenceRecording
    from g2mot_ros.recordings.sources import Source, find_sources

    source, *others = find_sources([path], Source(detections=detections, truth=truth, rate_hz=fps))
    if others or bag_files(source.path):
        raise ValueError(f"{path} is {'several recordings' if others else 'a bag already'}; give one sequence")
    recording = SequenceRecording(source, images=images is not Transport.NONE, detections=True)
    with progress(conversion.convert(recording, output, images.value), recording.length, source.name) as frames:
        count = sum(1 for _ in frames)
    for note in recording.notes:
        tell(f"note: {note}")
    print(one_line(f"wrote {output}: {count} frames at {recording.rate_hz:g} Hz"))
