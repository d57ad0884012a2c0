"""`g2mot demo`."""

from pathlib import Path
from typing import Annotated

import typer

from g2mot_ros.cli.options import Assignments, ConfigFile, Preset, check_suffix, chosen_config
from g2mot_ros.cli.terminal import one_line, progress


def demo(
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.mp4", help="The video to write.")] = Path(
        "demo/tracks.mp4"
    ),
    preset: Preset = None,
    assignments: Assignments = None,
    config_file: ConfigFile = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another seed gives another scene.")] = 0,
) -> None:
    """Track a generated scene and film the result. Needs no ROS."""
    check_suffix(output, ".mp4")
    from g2mot_ros.core.tracker import Tracker
    from g2mot_ros.demo import scene
    from g2mot_ros.demo.film import Film

    tracker = Tracker(chosen_config(config_file, preset, assignments))
    with Film(output) as film, progress(scene.frames(seed), scene.frame_count(seed), "demo") as frames:
        for frame in frames:
            tracks = tracker.update(
                frame.boxes, frame.scores, stamp=frame.stamp, labels=frame.labels, image=frame.image
            )
            film.add(frame, tracks.ids, tracks.boxes, tracks.labels)
    print(film.summary())
    print(one_line(f"wrote {output}"))
