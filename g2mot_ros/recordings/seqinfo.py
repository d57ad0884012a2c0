"""MOTChallenge's seqinfo.ini."""

import re
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import numpy as np

from g2mot_ros.core.arrays import Floats
from g2mot_ros.recordings.boxes import MAX_FRAME
from g2mot_ros.recordings.files import read_text

MAX_BYTES = 2**20
MIN_RATE_HZ, MAX_RATE_HZ = 0.001, 10_000
MAX_IMAGE_SIDE = 8192

# Not configparser: it refuses a title, a missing [Sequence] and a repeated key, and joins indented lines.
_ENTRY = re.compile(r"\s*(\w[\w -]*)[=:](.*)")
_RANGES = {
    "frameRate": (MIN_RATE_HZ, MAX_RATE_HZ),
    "seqLength": (1, MAX_FRAME),
    "imWidth": (1, MAX_IMAGE_SIDE),
    "imHeight": (1, MAX_IMAGE_SIDE),
}


@dataclass(frozen=True)
class SequenceInfo:
    """What the file says. Anything may be missing."""

    rate_hz: float | None = None
    length: int | None = None
    size: tuple[int, int] | None = None  # width, height
    entries: dict[str, str] = field(default_factory=dict)  # every entry, under its key in lower case

    @classmethod
    def read(cls, path: Path) -> "SequenceInfo":
        """Read the file, in any case of keys, with or without its section line, quotes and comments."""
        known = {key.lower(): key for key in _RANGES}
        entries: dict[str, str] = {}
        numbers: dict[str, float] = {}
        for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
            where = f"{path}, line {number}"
            if not (entry := _ENTRY.fullmatch(line)):
                if line.strip(' \t"').lower().startswith(tuple(known)):
                    raise ValueError(f"{where}: expected key=value, found {line[:40]!r}")
                continue
            key = re.sub(r"[ _-]", "", entry[1].lower())
            value = re.split(r"\s[;#]", entry[2])[0].strip().rstrip(";").strip("\"'")
            if key in known and value:
                found = _number(value, known[key], where)
                if numbers.setdefault(key, found) != found:
                    raise ValueError(f"{where}: {known[key]} is {value} here, but {entries[key]} above")
            entries[key] = value
        length, width, height = (int(numbers.get(key, 0)) for key in ("seqlength", "imwidth", "imheight"))
        return cls(numbers.get("framerate"), length or None, (width, height) if width and height else None, entries)


def seqinfo_text(rate_hz: float, length: int) -> str:
    """The least that TrackEval and `SequenceInfo` need."""
    return f"[Sequence]\nframeRate={rate_hz:.6g}\nseqLength={length}\n"


def canvas_size(boxes: Floats, at_least: tuple[int, int] = (320, 240)) -> tuple[int, int]:
    """A width and height that hold these boxes, where the picture's own are unknown."""
    far = boxes[:, 2:]
    width, height = np.maximum(far[(far <= MAX_IMAGE_SIDE).all(axis=1)].max(axis=0, initial=0), at_least)
    return int(np.ceil(width)), int(np.ceil(height))


def _number(text: str, key: str, where: str) -> float:
    low, high = _RANGES[key]
    whole = key != "frameRate"
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}" if whole else r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{where}: the mark in {key}={text} may be for decimals or thousands; write a plain number")
    found = re.fullmatch(r"\+?(\d{1,9}(?:[.,]\d{0,20})?|\d{1,9}/[1-9]\d{0,9})\s*(?:fps|hz|px)?", text, re.IGNORECASE)
    value = float(Fraction(found[1].replace(",", "."))) if found else 0.0
    if not low <= value <= high or (whole and not value.is_integer()):
        kind = "a whole number" if whole else "a number"
        raise ValueError(f"{where}: {key} is {text[:40]!r}, and must be {kind} from {low:,} to {high:,}")
    return value
