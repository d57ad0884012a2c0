"""`g2mot track`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from g2mot_ros.cli.options import Assignments, ConfigFile, Preset, chosen_config
from g2mot_ros.cli.terminal import one_line, progress, tell

if TYPE_CHECKING:
    from g2mot_ros.core.tracker import Counts


def track(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A MOTChallenge sequence folder or detections file.")],
    outputs: Annotated[
        list[Path],
        typer.Option("-o", "--output", metavar="FILE", help=".txt for MOTChallenge text, .mp4 for video. May repeat."),
    ],
    preset: Preset = None,
    assignments: Assignments = None,
    config_file: ConfigFile = None,
    detections: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Detections to use instead of the folder's det/det.txt.")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(metavar="HZ", help="The frame rate. The default is the sequence's own, or 30.")
    ] = None,
) -> None:
    """Track a recording's detections, into text or a drawn video."""
    from g2mot_ros.core.tracker import Tracker
    from g2mot_ros.recordings.outputs import needs_images, open_outputs
    from g2mot_ros.recordings.sequence import Sequence

    drawn = needs_images(outputs)
    tracker = Tracker(chosen_config(config_file, preset, assignments))
    sequence = Sequence.open(source, detections=detections, rate_hz=fps, images=drawn or tracker.uses_images)
    with (
        open_outputs(outputs, sequence, [config_file] if config_file else []) as writers,
        progress(sequence.frames(), sequence.length, source.name) as frames,
    ):
        for frame in frames:
            try:
                tracks = tracker.update(frame.boxes, frame.scores, stamp=frame.stamp, image=frame.image)
            except ValueError as error:
                raise ValueError(f"{source}, frame {frame.number}: {error}") from error
            for write in writers:
                write(frame, tracks)
    for note in sequence.notes:
        tell(f"note: {note}")
    print(_summary(tracker.counts, sequence.rate_hz))
    for output in outputs:
        print(one_line(f"wrote {output}"))


def _summary(counts: "Counts", rate_hz: float) -> str:
    reasons = {
        "dropped as non-finite or empty": counts.invalid,
        "matched no track and started none": counts.unused,
        "in unconfirmed tracks": counts.unconfirmed,
    }
    withheld = ", ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
    boxes = f"{counts.boxes} boxes ({withheld})" if withheld else f"{counts.boxes} boxes"
    return f"{counts.frames} frames at {rate_hz:g} Hz, {boxes}, {counts.ids} ids"
