"""`g2mot eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from g2mot_ros.cli import options
from g2mot_ros.cli.terminal import as_json, one_line, print_table, tell

if TYPE_CHECKING:
    from g2mot_ros.recordings.replay_options import Delivery, Setup


def evaluate(
    inputs: options.Inputs,
    truth: options.Truth = None,
    tracks: Annotated[
        str | None, typer.Option(metavar="FILE|TOPIC", help="Score these tracks, made earlier by any tracker.")
    ] = None,
    presets: Annotated[
        list[str] | None, typer.Option("--preset", metavar="NAME", help="A preset to run. May repeat, to compare.")
    ] = None,
    config_files: Annotated[
        list[Path] | None, typer.Option("--config", metavar="FILE", help="A settings file to run. May repeat.")
    ] = None,
    assignments: options.Assignments = None,
    rate: options.Rate = None,
    drop: options.Drop = 0.0,
    seed: options.Seed = 0,
    live: options.Live = False,
    detect_every: options.DetectEvery = 1,
    delay: options.Delay = 0.0,
    json_file: options.JsonFile = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a self-contained report.")] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write TrackEval's files for each class.")
    ] = None,
    detections: options.Detections = None,
    detector: options.Detector = None,
    queries: options.Queries = None,
    prompts: options.Prompts = None,
    image: options.Camera = None,
    depth: options.Depth = None,
    camera_info: options.CameraInfo = None,
    fps: options.Fps = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
) -> None:
    """Score tracking against truth, or without truth tell what can be known."""
    options.check_suffix(json_file, ".json")
    options.check_suffix(report, ".html", ".htm")
    options.require("eval", "trackeval", *(["matplotlib"] if report else []))
    from g2mot_ros.cli.batch import Batch
    from g2mot_ros.evaluation import tables
    from g2mot_ros.evaluation.assessment import Plan, assess
    from g2mot_ros.recordings.files import write_texts
    from g2mot_ros.recordings.replay_options import Delivery
    from g2mot_ros.recordings.sources import Source, find_sources

    trackers = _trackers(presets or [], config_files or [], bool(assignments or queries or detector or tracks is None))
    setups = [
        options.chosen_setup(file, preset, assignments, queries, detector, world=True) for file, preset in trackers
    ]
    delivery = Delivery(rate, drop, seed, every=detect_every, delay_s=delay, wants_live=live)
    plan = Plan(setups, delivery, pictures=report is not None, export=export is not None)
    sources = find_sources(
        inputs,
        Source(
            detections=detections,
            image=image,
            depth=depth,
            camera_info=camera_info,
            truth=truth,
            tracks=tracks,
            rate_hz=fps,
        ),
        prompts=options.chosen_prompts(prompts, setups, inputs),
    )
    with Batch(sources, jobs, scheduler) as batch:
        assessments = [assessment for _, assessment in batch.each(assess, lambda _: (plan,))]
        found = tables.figures(assessments)
        texts = {export / name: text for each in assessments for name, text in each.exported.items() if export}
        if json_file:
            notes = {each.source.name: each.notes for each in assessments if each.notes}
            settings = {setup.name: _in_effect(setup, any(each.of_world for each in assessments)) for setup in setups}
            lateness = {"live": True, "detect_every": detect_every, "delay_s": delay} if delivery.live else {}
            chosen = {"settings": settings, "delivery": {"rate_hz": rate, "drop": drop, "seed": seed, **lateness}}
            texts[json_file] = as_json({**found, **chosen, "notes": notes, "failures": batch.failures})
        if report:
            from g2mot_ros.evaluation.report.page import page

            texts[report] = page(assessments, found, _about(inputs, assignments, plan.delivery), batch.failures)
        write_texts(texts, [*inputs, *(config_files or []), *(file for each in assessments for file in each.inputs)])
        for each in assessments:
            scored = all(result.total for result in each.results.values())
            batch.note(each.source, each.notes + ["there is no truth, so no scores; see --truth"] * (not scored))
        unscored = len(found["recordings"]) < len(found["tracks"])
        keys = ["recordings", "classes", "query_types", "overall", *(["timing", "tracks"] if unscored else [])]
        for table in tables.shown(found, keys):
            print_table(*table)
        if export and not found["overall"]:
            tell(f"note: without truth there is nothing to write to {export}")
        for path in filter(None, (json_file, report, found["overall"] and export)):
            print(one_line(f"wrote {path}"))


def _trackers(presets: list[str], files: list[Path], needed: bool) -> list[tuple[Path | None, str | None]]:
    """One for each preset and for each file. With neither, the default if one is needed."""
    choices: list[tuple[Path | None, str | None]] = [(None, name) for name in dict.fromkeys(presets)]
    choices += [(file, None) for file in dict.fromkeys(files)]
    return [(None, None)] if needed and not choices else choices


def _in_effect(setup: "Setup", of_world: bool) -> dict[str, Any]:
    if of_world:
        return setup.checked_world().tracker.flat()
    grounding = setup.grounding()
    asked = grounding.parameters() if grounding.queries or grounding.must_detect else {}
    return setup.tracker_config().flat() | {key: value for key, (value, _) in asked.items()}


def _about(inputs: list[Path], assignments: list[str] | None, delivery: "Delivery") -> str:
    parts = [", ".join(path.resolve().name for path in inputs), *(assignments or [])]
    parts += [f"thinned to about {delivery.rate_hz:g} Hz"] if delivery.rate_hz else []
    parts += [f"about {delivery.drop:.0%} of the frames lost"] if delivery.drop else []
    parts += ["live tracks on every frame"] if delivery.live else []
    parts += [f"detections in one frame of {delivery.every}"] if delivery.every > 1 else []
    parts += [f"{delivery.delay_s:g} s late"] if delivery.delay_s else []
    return "; ".join(parts)
