"""The options that choose a tracker, shared by every command that runs one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from g2mot_ros.core.config import Config

Preset = Annotated[
    str | None, typer.Option("--preset", metavar="NAME", help="A preset from `g2mot plugins`. The default is auto.")
]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting, by its parameter name. May repeat.")
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="YAML settings, or the node's parameter file.")
]


def chosen_config(config_file: Path | None, preset: str | None, assignments: list[str] | None) -> "Config":
    """The file's settings, under `--preset`, under each `--set` in turn."""
    from g2mot_ros.core import config

    flat = config.tracker_keys(config.read_file(config_file)) if config_file else {}
    if preset is not None:
        flat["preset"] = preset
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, such as motion.plugin=kalman; got {assignment!r}")
        flat[key.removesuffix(":").strip()] = value.strip()  # ROS users type key:=value
    return config.resolve(flat)
