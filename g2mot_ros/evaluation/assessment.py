"""Everything that `g2mot eval` finds out about one recording."""

from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path

import numpy as np

from g2mot_ros.core.arrays import Ints
from g2mot_ros.evaluation import runs, scores, switches
from g2mot_ros.evaluation.export import as_files
from g2mot_ros.evaluation.health import Health, health
from g2mot_ros.evaluation.judging import Similarity, ious, judge
from g2mot_ros.evaluation.world_runs import closeness, replayed_world
from g2mot_ros.recordings.floor import floor_truth
from g2mot_ros.recordings.objects import FrameTime, Objects
from g2mot_ros.recordings.opening import opened
from g2mot_ros.recordings.recording import Playback
from g2mot_ros.recordings.replay_options import NEVER, Delivery, Setup
from g2mot_ros.recordings.sources import Source
from g2mot_ros.recordings.world_recording import is_of_world, opened_world

GIVEN = "given"  # the name of tracks that were made earlier


@dataclass(frozen=True)
class Plan:
    """What to do with each recording."""

    setups: list[Setup]
    delivery: Delivery = field(default_factory=Delivery)
    pictures: bool = False
    export: bool = False


@dataclass
class Result:
    """One tracker on one recording. Without truth it has only the first two."""

    health: Health
    shown: Ints  # how many tracks each frame has
    expected: Ints | None = None  # and how many true objects
    total: scores.Tally | None = None
    classes: dict[str, scores.Tally] = field(default_factory=dict)
    switch_places: list[int] = field(default_factory=list)  # each switch's frame, as an index into `shown`
    pictured: list[switches.Switch] = field(default_factory=list)


@dataclass
class Assessment:
    source: Source
    results: dict[str, Result] = field(default_factory=dict)  # by tracker
    notes: list[str] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)
    exported: dict[str, str] = field(default_factory=dict)  # text by relative path
    of_world: bool = False


def assess(source: Source, plan: Plan) -> Assessment:
    if of_world := [setup for setup in plan.setups if is_of_world(source, setup)]:
        if len(of_world) < len(plan.setups):
            raise ValueError("only some of these settings are of a world's sensors; evaluate them one at a time")
        return _assess_world(source, plan)
    setups = [setup.answering(source) for setup in plan.setups]
    pipelines = [setup.pipeline() for setup in setups]
    detects, *others = {setup.detects(source) for setup in setups} or {NEVER}
    if others:
        raise ValueError("only some of these settings have a query or a detector; evaluate them one at a time")
    images = plan.pictures or any(pipeline.uses_images for pipeline in pipelines)
    found, live = Assessment(source), plan.delivery.live
    with opened(source, images=images, detections=bool(pipelines), detects=detects, live=live) as recording:
        if live:
            recording.require_live_frames()
        truth = recording.truth()
        done = {GIVEN: runs.earlier(recording, source.tracks, plan.delivery)} if source.tracks else {}
        for setup, pipeline in zip(setups, pipelines, strict=True):
            done[setup.name] = runs.replayed(recording, pipeline, plan.delivery)
        for name, run in done.items():
            result = found.results[name] = Result(health(run), _per_frame(run.tracks, run.frames))
            if truth:
                frames = _judged_frames(recording, run, truth[1])
                _score(result, truth[0], run, frames, plan.pictures)
                _note_labels(recording, truth[0], run.tracks)
                if plan.export:
                    found.exported |= as_files(source.name, name, recording, truth[0], run, frames)
        if recording.has_pictures:
            switches.add_pictures((x for result in found.results.values() for x in result.pictured), recording)
        found.notes, found.inputs = recording.notes, recording.files
    return found


def _assess_world(source: Source, plan: Plan) -> Assessment:
    """On the floor, by the distance between centres."""
    asked = {"--tracks": source.tracks, "--report": plan.pictures, "--export": plan.export}
    for option in (option for option, given in (asked | {"--live": plan.delivery.live}).items() if given):
        raise ValueError(f"{option} is for tracks in an image, and {source.path} is tracked in metres")
    found = Assessment(source, of_world=True)
    for setup in plan.setups:
        with opened_world(source, setup) as recording:
            run = replayed_world(recording, plan.delivery)
            result = found.results[setup.name] = Result(health(run), _per_frame(run.tracks, run.frames))
            times = map(FrameTime, run.frames.tolist(), run.stamps_ns.tolist(), repeat(None))
            if truth := floor_truth(recording, times):
                _score(result, truth[0], run, _judged_frames(recording, run, truth[1]), False, closeness)
                _note_labels(recording, truth[0], run.tracks)
            found.notes, found.inputs = list(dict.fromkeys(found.notes + recording.notes)), recording.files
    return found


def _judged_frames(recording: Playback, run: runs.Run, labelled: Ints) -> Ints:
    """Camera by camera, since an object is not interrupted by another camera's frames."""
    in_turn = run.frames[np.argsort(run.cameras, kind="stable")]
    frames: Ints = in_turn[np.isin(in_turn, labelled)]
    if not len(frames):
        raise ValueError(f"{recording.path}: none of the frames that were tracked has truth")
    if len(frames) < len(run.frames):
        recording.note(f"only the {len(frames)} of {len(run.frames)} frames that have a truth message were scored")
    return frames


def _score(
    result: Result, truth: Objects, run: runs.Run, frames: Ints, pictures: bool, similarity: Similarity = ious
) -> None:
    judged = judge(truth, run.tracks, frames, similarity)
    result.total = scores.tally(truth, run.tracks, judged)
    result.expected = _per_frame(truth.counted(), run.frames)
    classes = list(scores.by_class(truth, run.tracks))
    for name, objects, tracks in classes:
        alone = len(classes) == 1
        result.classes[name] = (
            result.total if alone else scores.tally(objects, tracks, judge(objects, tracks, frames, similarity))
        )
    if pictures:
        pairs = list(switches.find_switches(truth, run.tracks, judged))
        result.switch_places = np.searchsorted(run.frames, [after.frame for _, after in pairs]).tolist()
        result.pictured = [switches.describe(truth, run.tracks, *pair) for pair in pairs[: switches.MAX_PICTURED]]


def _note_labels(recording: Playback, truth: Objects, tracks: Objects) -> None:
    classes = np.unique(truth.counted().labels)
    if not len(classes):
        recording.note("the truth has no box that counts, so the scores mean nothing")
    elif len(classes) > 1 and not scores.labels_agree(truth, tracks):
        recording.note("no track's label is a class of the truth, so a track on nothing counts against every class")


def _per_frame(objects: Objects, frames: Ints) -> Ints:
    return np.array([span.stop - span.start for span in objects.spans(frames)])
