"""`g2mot track`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from g2mot_ros.cli import options
from g2mot_ros.cli.terminal import one_line, progress

if TYPE_CHECKING:
    from g2mot_ros.recordings.sources import Source
    from g2mot_ros.recordings.tracking import Tracked

_OUTPUT_HELP = (
    ".txt for MOTChallenge text, .mcap for a bag, .mp4 for video. May repeat. "
    "For several recordings, a folder or a path with {name}."
)


def track(
    inputs: options.Inputs,
    outputs: Annotated[list[Path], typer.Option("-o", "--output", metavar="FILE", help=_OUTPUT_HELP)],
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    config_file: options.ConfigFile = None,
    detections: options.Detections = None,
    detector: options.Detector = None,
    queries: options.Queries = None,
    prompts: options.Prompts = None,
    image: options.Camera = None,
    depth: options.Depth = None,
    camera_info: options.CameraInfo = None,
    fps: options.Fps = None,
    live: options.Live = False,
    detect_every: options.DetectEvery = 1,
    delay: options.Delay = 0.0,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Track recordings, into text, a bag or a drawn video."""
    from g2mot_ros.cli.batch import Batch
    from g2mot_ros.recordings import tracking
    from g2mot_ros.recordings.replay_options import Delivery
    from g2mot_ros.recordings.sources import Source, find_sources

    delivery = Delivery(every=detect_every, delay_s=delay, wants_live=live)
    setup = options.chosen_setup(config_file, preset, assignments, queries, detector, world=True)
    choices = Source(detections=detections, image=image, depth=depth, camera_info=camera_info, rate_hz=fps)
    sources = find_sources(inputs, choices, prompts=options.chosen_prompts(prompts, [setup], inputs))
    several, of_a_set = len(sources) > 1, sources[0].path not in inputs
    paths = {source.name: [_path(output, source, several, of_a_set) for output in outputs] for source in sources}
    given = (each for source in sources for each in (source.path, source.detections, source.truth))
    keep = [Path(path).absolute() for path in dict.fromkeys((config_file, *given)) if path]
    with Batch(sources, jobs, scheduler) as batch:
        watch = progress if batch.in_process and len(sources) == 1 else tracking.unwatched
        placed = {name: [path.absolute() if scheduler else path for path in own] for name, own in paths.items()}
        for source, done in batch.each(
            tracking.track, lambda source: (placed[source.name], setup, keep, watch, delivery)
        ):
            batch.note(source, done.notes)
            answers = "" if done.answers is None else f", of which {done.answers} answered a query"
            print(one_line(batch.title(source) + _summary(done) + answers))
            for path in paths[source.name]:
                print(one_line(f"wrote {path}"))


def _path(output: Path, source: "Source", several: bool, of_a_set: bool) -> Path:
    from g2mot_ros.recordings.outputs import SUFFIXES
    from g2mot_ros.recordings.sources import NAME

    if NAME not in str(output):
        if output.is_dir() or ((several or of_a_set) and not output.suffix):
            return output / f"{source.name}.txt"
        if several:
            raise ValueError(
                f"{output} cannot hold several recordings; give a folder, or a path such as out/{NAME}.txt"
            )
    options.check_suffix(output, *SUFFIXES)
    return Path(str(output).replace(NAME, source.name))


def _summary(done: "Tracked") -> str:
    counts, frames = done.counts, f"{done.counts.frames} frames at {done.rate_hz:g} Hz"
    if done.live_frames:
        frames = f"{done.live_frames} live frames, {counts.frames} with detections"
    reasons = {
        "dropped as non-finite or empty": counts.invalid,
        "matched no track and started none": counts.unused,
        "in unconfirmed tracks": counts.unconfirmed,
    }
    withheld = ", ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
    boxes = f"{counts.boxes} boxes ({withheld})" if withheld else f"{counts.boxes} boxes"
    return f"{frames}, {boxes}, {counts.ids} ids"
