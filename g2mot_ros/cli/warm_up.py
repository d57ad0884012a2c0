"""`g2mot warm-up`."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Annotated

import typer

from g2mot_ros.cli import options
from g2mot_ros.cli.terminal import tell
from g2mot_ros.core.cache_folder import is_writable

MOST_WARNINGS = 100


def warm_up(
    preset: options.Preset = None,
    config_file: options.ConfigFile = None,
    assignments: options.Assignments = None,
    world: Annotated[bool, typer.Option("--world", help="For world_node. Its parameters imply this.")] = False,
) -> None:
    """Compile and fetch all that the node needs for these settings, so that it starts at once."""
    from g2mot_ros.core.kernels import kernel_folder
    from g2mot_ros.fusion.parameters import is_world
    from g2mot_ros.fusion.pipeline import WorldPipeline
    from g2mot_ros.pipeline import Pipeline

    setup = options.chosen_setup(config_file, preset, assignments, world=True)
    if world or is_world(setup.parameters):
        with _failing_unless_saved(kernel_folder()):
            WorldPipeline(setup.checked_world()).warm_up()
        print(f"The world tracker is compiled in {kernel_folder()}")
        return
    parameters = setup.checked()
    with _failing_unless_saved(kernel_folder()):
        pipeline = Pipeline(parameters)
        pipeline.warm_up()
        pipeline.prepare_live()
        pipeline.prepare_space()
    if parameters.grounding.must_detect:
        pipeline.queries.use(parameters.grounding.detector.create())
    elif parameters.grounding.queries:
        _fetch_text_model(parameters.grounding.settings.text_model)
    print(f"The {parameters.driver.preset} preset is compiled in {kernel_folder()}")


def _fetch_text_model(name: str) -> None:
    """Whether a query will need it depends on another program's labels, so failing to get it is no error."""
    from g2mot_ros.grounding.meaning import Meaning

    try:
        Meaning(name)
    except ValueError as error:
        tell(f"note: queries will match only labels that are spelt like them: {error}")


@contextmanager
def _failing_unless_saved(folder: Path) -> Iterator[None]:
    """A start goes on without its cache, but filling that is all that this command is for."""
    from g2mot_ros.core import kernel_cache

    if not is_writable(folder):
        raise ValueError(f"compiled kernels cannot be saved in {folder}; set NUMBA_CACHE_DIR to a writable folder")
    warnings = BufferingHandler(MOST_WARNINGS)
    kernel_cache.LOG.addHandler(warnings)
    try:
        yield
    finally:
        kernel_cache.LOG.removeHandler(warnings)
    if warnings.buffer:
        raise ValueError(warnings.buffer[0].getMessage())
