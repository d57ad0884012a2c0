"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from g2mot_ros.cli.terminal import tell
from g2mot_ros.inference import hub

if TYPE_CHECKING:
    from g2mot_ros.core.config import Config
    from g2mot_ros.recordings.replay_options import Setup

MAX_JOBS = 256

Preset = Annotated[
    str | None, typer.Option("--preset", metavar="NAME", help="A preset from `g2mot plugins`. The default is auto.")
]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting, by its parameter name. May repeat.")
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="YAML settings, or the node's parameter file.")
]
Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...",
        help="A bag, MOTChallenge sequence, detections file, video or image folder; a folder of bags or sequences; "
        "or a G2MOT annotation file.",
    ),
]
Detections = Annotated[
    str | None, typer.Option("--detections", metavar="FILE|TOPIC", help="The detections, if not the recording's own.")
]
Camera = Annotated[str | None, typer.Option("--image", metavar="TOPIC", help="A bag's camera topic, or none.")]
Depth = Annotated[str | None, typer.Option("--depth", metavar="TOPIC", help="A bag's depth topic, or none.")]
CameraInfo = Annotated[
    str | None, typer.Option("--camera-info", metavar="TOPIC", help="The calibration of the detector's image, or none.")
]
Queries = Annotated[
    list[str] | None, typer.Option("--query", metavar="TEXT", help="Track only what this describes. May repeat.")
]
Detector = Annotated[
    str | None, typer.Option("--detector", metavar="NAME", help="Detect in the pictures: grounding_dino, detr or yolo.")
]
Prompts = Annotated[
    list[str] | None,
    typer.Option(
        "--prompt",
        metavar="FORM",
        help="For a G2MOT file: caption, attributes, definition or record. May repeat. The default is the first three.",
    ),
]
Truth = Annotated[
    str | None, typer.Option("--truth", metavar="FILE|TOPIC", help="Ground truth. The default is gt/gt.txt or /truth.")
]
Fps = Annotated[
    float | None, typer.Option("--fps", metavar="HZ", help="A sequence's frame rate. The default is its own, or 30.")
]
Rate = Annotated[float | None, typer.Option("--rate", metavar="HZ", help="Thin the frames to about this rate.")]
Drop = Annotated[float, typer.Option("--drop", metavar="SHARE", help="Lose this share of the frames, in short runs.")]
Live = Annotated[bool, typer.Option("--live", help="Give tracks for every camera frame, as on tracks/live.")]
DetectEvery = Annotated[
    int, typer.Option("--detect-every", min=1, max=1000, metavar="N", help="Detect in every Nth frame. Implies --live.")
]
Delay = Annotated[float, typer.Option("--delay", metavar="S", help="Make the detections this late. Implies --live.")]
Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="Another seed makes other random choices.")]
JsonFile = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write every figure here.")]
Jobs = Annotated[int, typer.Option("-j", "--jobs", min=1, max=MAX_JOBS, metavar="N", help="Use N local processes.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Use a Dask cluster that sees the same files.")
]


def assigned(assignments: list[str] | None) -> dict[str, Any]:
    """Each `--set`, as text by key."""
    flat = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, such as motion.plugin=kalman; got {assignment!r}")
        flat[key.removesuffix(":").strip()] = value.strip()  # ROS users type key:=value
    return flat


def chosen_config(config_file: Path | None, preset: str | None, assignments: list[str] | None) -> "Config":
    """The file's settings, under `--preset`, under each `--set` in turn."""
    from g2mot_ros.core import config

    return config.resolve(config.tracker_keys(_parameters(_given(config_file, preset, assignments))))


def chosen_setup(
    config_file: Path | None,
    preset: str | None,
    assignments: list[str] | None,
    queries: list[str] | None = None,
    detector: str | None = None,
    *,
    world: bool = False,
) -> "Setup":
    """As `chosen_config`, with the node's own parameters too. It is named after the file, or else the preset.

    With `world`, they may be those of world_node.
    """
    from g2mot_ros.core.driver_settings import OF_NODE, unread_notice
    from g2mot_ros.fusion.parameters import is_world
    from g2mot_ros.recordings.replay_options import Setup

    if not all(query.strip("; \t\r\n[]") for query in queries or ()):
        raise ValueError("the query is empty; leave --query out to track everything")
    asked = {key: value for key, value in (("query", queries), ("detector.plugin", detector)) if value is not None}
    given = _given(config_file, preset, assignments)
    if world and is_world(given):
        setup, preset_name = Setup("", given | asked), "world"
        setup.checked_world()
    else:
        setup = Setup("", _parameters(given) | asked)
        preset_name = setup.checked().driver.preset
    if notice := unread_notice(setup.parameters, "replay", OF_NODE):
        tell(f"note: {notice}")
    return Setup(str(config_file) if config_file and not preset else preset_name, setup.parameters)


def chosen_prompts(prompts: list[str] | None, setups: "list[Setup]", inputs: list[Path]) -> list[str]:
    """The prompt forms that were asked for, by `--prompt` or `grounding.prompt`."""
    from g2mot_ros.recordings.sources import is_annotation_file

    annotated = any(map(is_annotation_file, inputs))
    if prompts and not annotated:
        raise ValueError("--prompt goes with a G2MOT annotation file; elsewhere, use --set grounding.prompt=FORM")
    if annotated and any(setup.grounding().queries for setup in setups):
        raise ValueError("a G2MOT annotation file brings its own queries; leave the query out")
    given = prompts or [
        setup.parameters["grounding.prompt"] for setup in setups if "grounding.prompt" in setup.parameters
    ]
    return list(dict.fromkeys(given))


def require(extra: str, *modules: str) -> None:
    """Refuse, naming the extra to install, unless these modules are installed."""
    hub.require("this", extra, *modules)


def check_suffix(output: Path | None, *suffixes: str) -> None:
    if output and output.suffix.lower() not in suffixes:
        raise ValueError(f"the output {output} must end in {' or '.join(suffixes)}")


def _given(config_file: Path | None, preset: str | None, assignments: list[str] | None) -> dict[str, Any]:
    from g2mot_ros.core.config import read_file

    flat = read_file(config_file) if config_file else {}
    return flat | ({} if preset is None else {"preset": preset}) | assigned(assignments)


def _parameters(flat: dict[str, Any]) -> dict[str, Any]:
    """Without the retired keys."""
    from g2mot_ros.core.config import resolve, tracker_keys
    from g2mot_ros.fusion.parameters import is_world

    if is_world(flat):
        raise ValueError("sensors and world.* are for track, eval and warm-up; this command tracks in one image")
    config = resolve(tracker_keys(flat))
    if config.notice:
        tell(f"note: {config.notice}")
    return {key: value for key, value in flat.items() if key not in config.dropped}
