"""Tracks one recording into files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from g2mot_ros.core.tracker import Counts
from g2mot_ros.pipeline import Result
from g2mot_ros.recordings.opening import opened
from g2mot_ros.recordings.outputs import Writer, needs_images, open_outputs, open_world_outputs
from g2mot_ros.recordings.replay_options import Delivery, Setup
from g2mot_ros.recordings.sources import Source
from g2mot_ros.recordings.world_recording import is_of_world, opened_world

Watch: TypeAlias = Callable[[Iterable[Any], int, str], AbstractContextManager[Iterable[Any]]]  # items, count, title
EVERY_FRAME = Delivery()


@dataclass(frozen=True)
class Tracked:
    counts: Counts
    rate_hz: float
    notes: list[str]
    answers: int | None  # how many tracks answered a query, if there was one
    live_frames: int


def unwatched(items: Iterable[Any], count: int, title: str) -> AbstractContextManager[Iterable[Any]]:
    return nullcontext(items)


def track(
    source: Source,
    outputs: list[Path],
    setup: Setup,
    keep: list[Path],
    watch: Watch = unwatched,
    delivery: Delivery = EVERY_FRAME,
) -> Tracked:
    """`keep` are files besides the recording's own that no output may replace."""
    if is_of_world(source, setup):
        return _track_world(source, outputs, setup, keep, watch, delivery)
    setup = setup.answering(source)
    pipeline, drawn = setup.pipeline(), needs_images(outputs)
    asked, id_prefix = bool(pipeline.queries.current), pipeline.parameters.driver.id_prefix
    answers: set[int] = set()
    live_frames = 0

    def written(results: Iterable[Result], write: Writer) -> Iterator[None]:
        """Yields once for each of the recording's frames."""
        nonlocal live_frames
        for result in results:
            live_frames += result.is_live
            if asked:
                answers.update(result.tracks.ids.tolist())
            write(result)
            if result.is_live == (delivery.live and recording.has_live_frames):
                yield

    with (
        opened(
            source, images=drawn or pipeline.uses_images, detects=setup.detects(source), live=delivery.live
        ) as recording,
        open_outputs(outputs, recording, id_prefix, keep, live=delivery.live) as write,
        watch(
            written(recording.replay(pipeline, delivery, pictures=drawn), write), recording.length, source.name
        ) as frames,
    ):
        for _ in frames:
            pass
        if target := pipeline.target:
            if not target.id:
                recording.note(f"follow found no target: {target.reason}")
            if not any(path.suffix.lower() == ".mcap" for path in outputs):
                recording.note("the followed target is written only to an .mcap; other outputs have every track")
        return Tracked(
            pipeline.tracker.counts, recording.rate_hz, recording.notes, len(answers) if asked else None, live_frames
        )


def _track_world(
    source: Source, outputs: list[Path], setup: Setup, keep: list[Path], watch: Watch, delivery: Delivery
) -> Tracked:
    live_frames = 0

    def written() -> Iterator[None]:
        nonlocal live_frames
        for result in recording.replay(delivery):
            live_frames += result.is_live
            write(result)
            if not result.is_live:
                yield

    with (
        opened_world(source, setup) as recording,
        open_world_outputs(outputs, recording, keep) as write,
        watch(written(), recording.length, source.name) as frames,
    ):
        for _ in frames:
            pass
        return Tracked(recording.pipeline.tracker.counts, recording.rate_hz, recording.notes, None, live_frames)
