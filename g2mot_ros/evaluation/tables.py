"""An evaluation's figures as rows, which the terminal, the JSON file and the report all show."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from g2mot_ros.evaluation import scores
from g2mot_ros.evaluation.assessment import Assessment
from g2mot_ros.evaluation.export import UNLABELLED

Row: TypeAlias = dict[str, Any]

TITLES = {
    "overall": "Scores",
    "query_types": "By type of query",
    "classes": "By class",
    "recordings": "By recording",
    "timing": "Input and timing",
    "tracks": "Tracks",
}
_TRACK_FIGURES = ("tracks", "median_track_s", "short_tracks_percent", "interruptions", "handovers")
_HEADINGS = {
    "longest_interval_s": "longest s",
    "paired_percent": "paired %",
    "boxes_per_frame": "boxes",
    "short_tracks_percent": "under 1 s %",
    "delay_median_ms": "delay ms",
    "delay_p95_ms": "p95",
    "cpu_median_ms": "CPU ms",
    "cpu_p95_ms": "p95",
    "rate_hz": "Hz",
    "duration_s": "s",
}


class Table(NamedTuple):
    """Text to show."""

    title: str
    headings: list[str]
    numeric: list[bool]
    cells: list[list[str]]


def figures(assessments: list[Assessment]) -> dict[str, list[Row]]:
    """Rows under each key of TITLES. Scores pool the recordings that have truth."""
    found: dict[str, list[Row]] = {key: [] for key in TITLES}
    groups: dict[str, dict[tuple[tuple[str, str], ...], list[scores.Tally]]] = defaultdict(lambda: defaultdict(list))
    for each in assessments:
        query = each.source.query
        for tracker, result in each.results.items():
            where, known = {"recording": each.source.name, "tracker": tracker}, result.health.figures
            found["timing"].append(where | {key: known[key] for key in known if key not in _TRACK_FIGURES})
            found["tracks"].append(where | {key: known[key] for key in _TRACK_FIGURES})
            if result.total is None:
                continue
            by = (*([("prompt", each.source.prompt)] if each.source.prompt else []), ("tracker", tracker))
            about = dict(by) | {"type": query.type, "caption": query.caption} if query else {}
            found["recordings"].append(where | about | scores.summary([result.total]))
            groups["overall"][by].append(result.total)
            if query:
                groups["query_types"][(("type", query.type), *by)].append(result.total)
            for label, tally in ({query.class_name: result.total} if query else result.classes).items():
                groups["classes"][(("class", label or UNLABELLED), *by)].append(tally)
    for key, group in groups.items():
        found[key] = [dict(names) | scores.summary(tallies) for names, tallies in group.items()]
    return found


def shown(found: dict[str, list[Row]], keys: Iterable[str] = TITLES) -> list[Table]:
    """Without the tables that would only repeat the overall scores."""
    repeats = [key for key in ("classes", "recordings") if len(found[key]) <= len(found["overall"])]
    return [as_table(TITLES[key], found[key]) for key in keys if found[key] and key not in repeats]


def as_table(title: str, rows: list[Row]) -> Table:
    """Without the columns that are empty throughout."""
    keys = [key for key in dict.fromkeys(chain(*rows)) if any(row.get(key) is not None for row in rows)]
    numeric = [not any(isinstance(row.get(key), str) for row in rows) for key in keys]
    headings = [_HEADINGS.get(key, key.replace("_", " ")) for key in keys]
    return Table(title, headings, numeric, [[_cell(row.get(key)) for key in keys] for row in rows])


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
