"""The report's plots, as SVG."""

import warnings
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from g2mot_ros.evaluation import scores
from g2mot_ros.evaluation.assessment import Assessment

_STYLE: Any = {
    "text.parse_math": False,  # names are the user's text
    "svg.fonttype": "none",
    "svg.hashsalt": "g2mot",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
}
_SIZE_IN = (11, 2.8)
_MEASURES = ("HOTA", "DetA", "AssA", "MOTA", "IDF1")
_MOST_POINTS = 300


def comparison(assessments: list[Assessment]) -> bytes:
    """Each tracker's pooled scores, and its HOTA at each IoU threshold."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(_SIZE_IN, layout="constrained")
        bars, curves = figure.subplots(1, 2, width_ratios=(3, 2))
        names = list(assessments[0].results)
        width, handles = 0.8 / len(names), []
        for index, name in enumerate(names):
            tallies = [total for each in assessments if (total := each.results[name].total)]
            summary = scores.summary(tallies)
            places = np.arange(len(_MEASURES)) + (index - (len(names) - 1) / 2) * width
            handles.append(bars.bar(places, [max(summary[measure], 0) for measure in _MEASURES], width))
            bars.bar_label(handles[-1], [f"{summary[measure]:.1f}" for measure in _MEASURES], fontsize=7)
            curves.plot(np.linspace(0.05, 0.95, 19), 100 * scores.pooled(tallies)["HOTA"]["HOTA"])
        bars.set(title="Scores, %", xticks=range(len(_MEASURES)), xticklabels=_MEASURES, ylim=(0, 108))
        curves.set(title="HOTA by how well a box must fit", xlabel="IoU threshold", ylim=(0, 108))
        figure.legend(handles, names, loc="outside right upper")
        return _svg(figure)


def course(assessment: Assessment) -> bytes:
    """One recording: the tracks over time with the id switches, their lengths, and the intervals between frames."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(_SIZE_IN, layout="constrained")
        timeline, lengths, intervals = figure.subplots(1, 3, width_ratios=(2, 1, 1))
        handles, names = [], list(assessment.results)
        for index, result in enumerate(assessment.results.values()):
            seconds, colour = result.health.seconds, f"C{index}"
            handles += timeline.plot(_thinned(seconds), _thinned(result.shown), color=colour, linewidth=1)
            marks = np.unique(seconds[result.switch_places])
            height = np.full(len(marks), 0.04 + 0.06 * index)
            timeline.plot(marks, height, "|", color=colour, transform=timeline.get_xaxis_transform())
            ordered = np.sort(result.health.lengths_s)
            lengths.plot(_thinned(ordered), _thinned(np.arange(len(ordered), 0, -1)), color=colour)
        if result.expected is not None:
            handles += timeline.plot(_thinned(seconds), _thinned(result.expected), "k:", linewidth=1)
            names.append("truth")
        steps_ms = 1000 * np.diff(seconds)
        intervals.hist(steps_ms, bins=31, range=(0, max(1.2 * steps_ms.max(initial=0), 1)), color="grey")
        marked = "" if result.expected is None else "; ticks are id switches"
        timeline.set(title=f"Tracks in view{marked}", xlabel="s", ylim=(0, None))
        lengths.set(title="Tracks at least this long", xlabel="s", xlim=(0, None), ylim=(0, None))
        intervals.set(title="Intervals between frames", xlabel="ms")
        figure.legend(handles, names, loc="outside right upper")
        return _svg(figure)


def _thinned(values: Any) -> list[float]:
    """The means of equal runs, so that a long recording makes no larger a file."""
    return [part.mean() for part in np.array_split(values, min(len(values), _MOST_POINTS))] if len(values) else []


def _svg(figure: Figure) -> bytes:
    file = BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
