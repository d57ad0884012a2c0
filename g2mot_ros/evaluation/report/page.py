"""Builds the report as a tree of elements, so that every name and label is escaped by the serialiser."""

from base64 import b64encode
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from g2mot_ros.evaluation import tables
from g2mot_ros.evaluation.assessment import Assessment, Result
from g2mot_ros.evaluation.report import plots
from g2mot_ros.evaluation.switches import PANEL_PX, Panel

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_TITLE = "Tracking report"
_OPEN_UP_TO = 12  # switches
_HELP = {
    "overall": "HOTA balances finding objects (DetA) with keeping their ids (AssA). Higher is better, up to 100. "
    "IDSW counts id switches, Frag breaks in an object's track, FP tracks on nothing and FN missed objects.",
    "timing": "A gap is an interval over 1.5 times the usual one. Paired frames got their image. Delay runs from a "
    "frame's stamp to the recording of its detections. CPU is the replay's time for one frame.",
    "tracks": "An interruption is a track that vanishes and returns. A handover is a track that begins within a "
    "second of where another ended, which is often one object under a new id.",
}


def page(
    assessments: list[Assessment], found: dict[str, list[tables.Row]], about: str, failures: dict[str, str]
) -> str:
    """One file that loads nothing and runs no script."""
    root = Element("html", lang="en")
    head, body = SubElement(root, "head"), SubElement(root, "body")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title", _TITLE)
    _add(head, "style", Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
    _add(body, "h1", _TITLE)
    _add(body, "p", about, "help")
    for name, cause in failures.items():
        _add(body, "p", f"{name} failed, and is in no figure here: {cause}", "note")
    for key in tables.TITLES:
        for table in tables.shown(found, [key]):
            _table(body, table, _HELP.get(key))
            if key == "overall":
                _plot(body, plots.comparison(assessments), "The scores of each tracker")
    for assessment in assessments:
        _recording(SubElement(body, "section"), assessment)
    return f"<!DOCTYPE html>\n{tostring(root, encoding='unicode', method='html')}\n"


def _add(parent: Element, tag: str, text: str | None = None, style: str = "", **attributes: object) -> Element:
    element = SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
    element.text = text
    if style:
        element.set("class", style)
    return element


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _plot(parent: Element, svg: bytes, description: str) -> None:
    _add(_add(parent, "div", style="scroll"), "img", src=_data("image/svg+xml", svg), alt=description)


def _table(parent: Element, table: tables.Table, explanation: str | None) -> None:
    _add(parent, "h2", table.title)
    if explanation:
        _add(parent, "p", explanation, "help")
    grid = _add(_add(parent, "div", style="scroll"), "table")
    for tag, cells in (("th", table.headings), *(("td", cells) for cells in table.cells)):
        row = _add(grid, "tr")
        for cell, numeric in zip(cells, table.numeric, strict=True):
            _add(row, tag, cell, "number" if numeric else "")


def _recording(section: Element, assessment: Assessment) -> None:
    query = assessment.source.query
    _add(section, "h2", assessment.source.name + (f": {query.caption}" if query else ""))
    for note in assessment.notes:
        _add(section, "p", note, "note")
    _plot(section, plots.course(assessment), "Tracks over time, their lengths, and the intervals between frames")
    for tracker, result in assessment.results.items():
        if result.pictured:
            _switches(section, tracker, result)


def _switches(parent: Element, tracker: str, result: Result) -> None:
    count, details = len(result.switch_places), _add(parent, "details")
    if count <= _OPEN_UP_TO:
        details.set("open", "")
    rest = f"; the first {len(result.pictured)} are shown" if count > len(result.pictured) else ""
    _add(details, "summary", f"{tracker}: {count} id switch{'es' * (count > 1)}{rest}")
    _add(details, "p", "Dashed green is the true object, orange the track on it, and blue the other tracks.", "help")
    gallery = _add(details, "div", style="gallery")
    for switch in result.pictured:
        figure = _add(gallery, "figure")
        for panel in switch.panels:
            _panel(figure, panel)
        label = f" (class {switch.label})" if switch.label else ""
        frames = " and ".join(str(panel.frame) for panel in switch.panels)
        _add(
            figure, "figcaption", f"Object {switch.name}{label}: id {switch.old_id} to {switch.new_id}, frames {frames}"
        )


def _panel(parent: Element, panel: Panel) -> None:
    svg = _add(parent, "svg", viewBox=f"0 0 {PANEL_PX} {PANEL_PX}")
    if panel.jpeg:
        _add(svg, "image", href=_data("image/jpeg", panel.jpeg), width=PANEL_PX, height=PANEL_PX)
    for name, (x, y, width, height), matched in panel.tracks:
        group = _add(svg, "g", style="match" if matched else "other")
        _add(group, "rect", x=x, y=y, width=width, height=height)
        _add(group, "text", name, x=max(x, 0) + 2, y=max(y - 4, 12))
    x, y, width, height = panel.true_box
    _add(svg, "rect", style="truth", x=x, y=y, width=width, height=height)
