"""Several embedders on several sequences: the figures, and their table."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from g2mot_ros.core.protocols import Embedder
from g2mot_ros.evaluation.embedders.latency import BATCH, measure_latency
from g2mot_ros.evaluation.embedders.retrieval import FALSE_ACCEPT_RATES, retrieve
from g2mot_ros.evaluation.embedders.sightings import Shot, Sightings
from g2mot_ros.evaluation.embedders.survey import Survey, covered_px
from g2mot_ros.recordings.files import written_atomically


def evaluate(
    sequences: Iterable[tuple[str, Sightings]],
    embedders: Mapping[str, Embedder],
    within_s: float,
    pictures: Path | None,
) -> dict[str, Any]:
    """Every figure, as plain data. Pairs are made within a sequence, and each sequence counts equally in the mean."""
    scores: dict[str, dict[str, Any]] = {name: {} for name in embedders}
    fullest: list[Shot] = []
    for title, sightings in sequences:
        survey = Survey.take(sightings, embedders)
        fullest = [max([*fullest, survey.fullest], key=covered_px)]
        for name, embedder in embedders.items():
            found = retrieve(survey.unit[name], survey.ids, survey.stamps, within_s)
            scores[name][title] = {"boxes": len(survey.ids), "every": sightings.every, **asdict(found)}
            if pictures:
                _draw(pictures, title, name, embedder, survey, sightings.sequence.files)
    results = {
        name: {
            "provider": getattr(embedder, "provider", ""),
            "latency": asdict(measure_latency(embedder, fullest[0].image, fullest[0].boxes)),
            "true_positive_rates": _mean(each["true_positive_rates"] for each in scores[name].values()),
            "sequences": scores[name],
        }
        for name, embedder in embedders.items()
    }
    return {"false_accept_rates": FALSE_ACCEPT_RATES, "embedders": results}


def as_text(report: Mapping[str, Any]) -> str:
    """The retrieval table and the latency table."""
    retrieval = [["TPR % at FAR", "sequence", *(f"{rate:g}" for rate in report["false_accept_rates"])]]
    latency = [["ms a crop", "provider", "alone", f"batch of {BATCH}", "its CPU time"]]
    for name, result in report["embedders"].items():
        mean = [("mean", result)] if len(result["sequences"]) > 1 else []
        for title, found in [*result["sequences"].items(), *mean]:
            rates = ("-" if rate is None else f"{100 * rate:.1f}" for rate in found["true_positive_rates"])
            retrieval.append([name, title, *rates])
        latency.append([name, result["provider"] or "-", *(f"{spent:.3f}" for spent in result["latency"].values())])
    return f"{_aligned(retrieval)}\n\n{_aligned(latency)}"


def _mean(rows: Iterable[tuple[float | None, ...]]) -> list[float | None]:
    return [None if None in column else float(np.mean(column)) for column in zip(*rows, strict=True)]


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    template = "  ".join(f"{{:{'<' if place < 2 else '>'}{width}}}" for place, width in enumerate(widths))
    return "\n".join(template.format(*row) for row in rows)


def _draw(folder: Path, title: str, name: str, embedder: Embedder, survey: Survey, inputs: Iterable[Path]) -> None:
    from g2mot_ros.evaluation.embedders import pictures  # needs the `eval` extra

    figures = {
        "manifolds": pictures.manifold_figure(survey.unit[name], survey.ids, survey.stamps),
        "sensitivity": pictures.sensitivity_figure(embedder, survey.fullest),
    }
    stem = re.sub(r"[^\w.-]+", "_", f"{title}-{name}")
    for kind, figure in figures.items():
        figure.suptitle(f"{name} on {title}", parse_math=False)
        with written_atomically(folder / f"{stem}-{kind}.png", inputs) as scratch:
            figure.savefig(scratch)
