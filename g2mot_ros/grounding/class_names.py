"""`grounding.labels`: the names of a detector's numeric class ids."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from g2mot_ros.grounding.everyday import COCO

MAX_FILE_BYTES = 1_000_000

_NUMBERED = re.compile(r"""["']?(\d+)(?:\.0+)?["']?(?:\s*[,;:|=\t]\s*|\s+)(\S.*)""")
_ID_LAST = re.compile(r"""^(\D[^,;|\t]*)[,;|\t]\s*["']?(\d+)$""")
_HEADING = re.compile(r"(class|label|category|id|index|name)([ _]?(name|id)s?)?|classes|labels|names", re.IGNORECASE)
_SEPARATORS = ",;|\t"


def class_names(listed: str) -> dict[str, str]:
    """Each name by its id. Raises ValueError."""
    if listed in ("", "coco"):
        return _by_id(COCO if listed else ())
    file = Path(listed).expanduser()
    if "," in listed and (len(file.name) > 255 or len(listed) > 1000 or not file.is_file()):
        return _by_id(listed.split(","))
    if len(file.name) > 255 or not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"grounding.labels is {listed!r}: neither coco, a list with commas, nor a file of up to 1 MB")
    try:
        text = file.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise ValueError("it is binary or UTF-16, and must be UTF-8 text")
        names = _from_record(text) if file.suffix.lower() in (".yaml", ".yml", ".json") else _from_lines(text)
        if all(name.isdecimal() for name in names.values()):
            raise ValueError("it names no class")
    except UnicodeError:
        raise ValueError(f"the label list {file} must be UTF-8 text") from None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"the label list {file}: {' '.join(str(error).split())}") from None
    return names


def _by_id(names: Sequence[str]) -> dict[str, str]:
    return {str(number): name.strip() for number, name in enumerate(names) if name.strip()}


def _from_record(text: str) -> dict[str, str]:
    """A list, or names by id: alone, under YOLO's `names` or under transformers' `id2label`."""
    found = yaml.load(text.expandtabs(), yaml.BaseLoader)  # every value stays text
    if isinstance(found, dict):
        found = {key.lower(): value for key, value in found.items()}
        found = found.get("names", found.get("id2label", found))
    names = dict(enumerate(found)) if isinstance(found, list) else found
    if not isinstance(names, dict) or not all(str(n).isdecimal() and isinstance(x, str) for n, x in names.items()):
        raise ValueError("expected a list of names or names by number, alone or under `names` or `id2label`")
    return {str(int(number)): name.strip() for number, name in names.items() if name.strip()}


def _from_lines(text: str) -> dict[str, str]:
    """A name a line, or an id and a name. Without ids a stray line would shift later names, so doubt is refused."""
    rows = [(number, _cell(line)) for number, line in enumerate(text.splitlines(), 1) if not line.startswith("#")]
    filled = [(number, _ID_LAST.sub(r"\2,\1", row)) for number, row in rows if row]
    matches = [_NUMBERED.fullmatch(row) for _, row in filled]
    if 2 * sum(map(bool, matches)) > len(filled):
        return _numbered(filled, matches)
    for number, row in rows:
        if filled and not row and number < filled[-1][0]:
            raise ValueError(f"line {number} is empty, and may or may not be a class; start each line with its id")
    if filled and _HEADING.fullmatch(re.split(f"[{_SEPARATORS}]", filled[0][1])[0]):
        filled = filled[1:]
    if len(filled) == 1:
        return _by_id([_cell(name) for name in re.split(f"[{_SEPARATORS}]", filled[0][1])])
    return _by_id([row for _, row in filled])


def _numbered(rows: list[tuple[int, str]], matches: list[re.Match[str] | None]) -> dict[str, str]:
    """What comes before the first id is a title or a heading."""
    names: dict[str, str] = {}
    for (number, row), found in zip(rows, matches, strict=True):
        if names and (not found or str(int(found[1])) in names):
            raise ValueError(f"line {number} is {row[:40]!r}; expected a new id and its name")
        if found and re.match(rf"\W?\d+\W?[{_SEPARATORS}]", found[2]):
            raise ValueError(f"line {number} starts with two numbers; keep only the id and the name")
        if found:
            names[str(int(found[1]))] = _cell(re.split(f"[{_SEPARATORS}]", found[2])[0])
    return names


def _cell(text: str) -> str:
    return text.replace("\xa0", " ").strip(f" {_SEPARATORS}\"'")
