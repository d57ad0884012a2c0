"""`g2mot embedder`: train, evaluate and export appearance models."""

from contextlib import ExitStack
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from g2mot_ros.cli.options import assigned, check_suffix, chosen_config, require
from g2mot_ros.cli.terminal import progress, tell

if TYPE_CHECKING:
    from g2mot_ros.core.protocols import Embedder

app = typer.Typer(rich_markup_mode=None, help="Train, evaluate and export appearance models.")

_REPORTS = 20


class Precision(str, Enum):
    FP32 = "fp32"
    FP16 = "fp16"
    INT8 = "int8"


Model = Annotated[Path, typer.Option("-o", "--output", metavar="FILE.onnx", help="The model to write.")]


@app.command()
def train(
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Videos, or folders of photos and videos.")
    ],
    output: Model,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A part of the recipe, such as steps=2000. May repeat."),
    ] = None,
    precision: Annotated[Precision, typer.Option(help="int8 is the fastest on a CPU, fp16 on a GPU.")] = Precision.FP32,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where progress is kept. The default is beside the model.")
    ] = None,
) -> None:
    """Learn an ODESA model from unlabelled pictures. Repeat the command to carry on after a stop."""
    from g2mot_ros.core.config import checked
    from g2mot_ros.embedders.recipe import Recipe

    recipe = checked(Recipe, assigned(assignments), "", [])
    require("train", "torch", "onnx")
    check_suffix(output, ".onnx")
    checkpoint = checkpoint or output.with_suffix(".checkpoint")
    if checkpoint.resolve() == output.resolve():
        raise ValueError(f"{output} cannot be both the model and the checkpoint")
    from g2mot_ros.embedders.training import photos
    from g2mot_ros.embedders.training.loop import Training
    from g2mot_ros.recordings.files import written_atomically

    training = Training(photos.prepare(photos.read(sources)), recipe, checkpoint)
    if training.step:
        tell(f"{checkpoint} holds {training.step} of {recipe.steps} steps")
    losses = []
    for loss in training.losses():
        losses.append(loss)
        if training.step % max(1, recipe.steps // _REPORTS) == 0:
            tell(f"step {training.step} of {recipe.steps}: loss {sum(losses) / len(losses):.3f}")
            losses.clear()
    with written_atomically(output, sources) as scratch:
        training.export(scratch, precision.value)
    tell(f"wrote {output}; track with it by setting embedder.plugin=odesa and embedder.model={output}")


@app.command("eval")
def evaluate(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A MOTChallenge sequence, or a folder of them.")],
    choices: Annotated[
        list[str] | None,
        typer.Option(
            "-e",
            "--embedder",
            metavar="'NAME KEY=VALUE...'",
            help="A plugin with its settings, such as 'onnx model=my.onnx'. May repeat. The default is odesa.",
        ),
    ] = None,
    every: Annotated[int, typer.Option(min=1, max=10**6, metavar="N", help="Use one frame in N.")] = 1,
    min_visibility: Annotated[float, typer.Option(min=0, max=1, help="Leave out boxes less visible than this.")] = 0.5,
    within: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Judge only pairs this close in time.")
    ] = None,
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write every figure here.")] = None,
    pictures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Draw sensitivity maps and each object's manifold here.")
    ] = None,
) -> None:
    """Measure how well embedders tell a labelled sequence's objects apart, and what a crop costs."""
    if pictures:
        require("eval", "matplotlib", "sklearn")
    import json

    from g2mot_ros.evaluation.embedders import report
    from g2mot_ros.evaluation.embedders.sightings import MOST_BOXES, Sightings, labelled_folders
    from g2mot_ros.recordings.files import written_atomically

    sequences = {
        (folder.resolve().name if folder == source else str(folder.relative_to(source))): Sightings.open(
            folder, every, min_visibility
        )
        for folder in labelled_folders(source)
    }
    for title, sightings in sequences.items():
        if sightings.every != every:
            tell(f"{title}: using one frame in {sightings.every}, to stay within {MOST_BOXES} boxes")
    inputs = [file for sightings in sequences.values() for file in sightings.sequence.files]
    embedders = {}
    for choice in choices or ["odesa"]:
        embedders[choice], model = _embedder(choice)
        inputs += [Path(model).expanduser()] if model else []
    with ExitStack() as stack:
        scratch = stack.enter_context(written_atomically(json_file, inputs)) if json_file else None
        with progress(sequences.items(), len(sequences), "sequences") as each:
            figures = report.evaluate(each, embedders, float("inf") if within is None else within, pictures)
        if scratch:
            scratch.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
    print(report.as_text(figures))


@app.command()
def export(
    name: Annotated[str, typer.Argument(metavar="NAME", help="facebook/dinov2-small or timm/resnet18.a1_in1k.")],
    output: Model,
    width: Annotated[int, typer.Option(min=14, max=1036, help="The input's width in pixels.")] = 224,
    height: Annotated[int, typer.Option(min=14, max=1036, help="The input's height in pixels.")] = 224,
    fp16: Annotated[bool, typer.Option("--fp16", help="Half precision, for a GPU.")] = False,
) -> None:
    """Download a published network and write it as a model for the onnx embedder."""
    require("train", "torch", "onnx", "transformers")
    check_suffix(output, ".onnx")
    from g2mot_ros.embedders.training.pretrained import export_pretrained
    from g2mot_ros.recordings.files import written_atomically

    with written_atomically(output) as scratch:
        export_pretrained(name, scratch, width, height, "fp16" if fp16 else "fp32")
    tell(f"wrote {output}; track with it by setting embedder.plugin=onnx and embedder.model={output}")


def _embedder(choice: str) -> "tuple[Embedder, str]":
    """The embedder that `NAME KEY=VALUE...` describes, and its model file if it names one."""
    import shlex

    name, *assignments = shlex.split(choice) or [""]
    keyed = [f"embedder.{assignment.removeprefix('embedder.')}" for assignment in (f"plugin={name}", *assignments)]
    chosen = chosen_config(None, None, keyed).sections["embedder"]
    if (embedder := chosen.create()) is None:
        raise ValueError(f"{name!r} is no embedder, so there is nothing to measure")
    return embedder, getattr(chosen.settings, "model", "")
