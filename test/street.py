"""A street of coloured blocks, and two real detectors of them: an ONNX network, and a plugin that reads phrases."""

import time
from pathlib import Path

import numpy as np
import pytest

from g2mot_ros.core.settings import Settings, setting

WIDTH, HEIGHT = 320, 192
PAINT = {"red": (0, 0, 255), "green": (0, 255, 0), "blue": (255, 0, 0)}
CLASSES = {"red": "car", "green": "person", "blue": "car"}

# For each of R, G and B, the box around the pixels that are bright in it, as an end-to-end YOLO gives its boxes.
_NETWORK = """
<ir_version: 8, opset_import: ["": 17]>
blocks (float[1, 3, 160, 160] images) => (float[1, 300, 6] output0)
<float bright = {0.8}, float one = {1}, float sure = {0.9},
 float[1, 3, 1] classes = {2, 0, 2}, int64[6] pads = {0, 0, 0, 0, 297, 0}>
{
    above = Greater(images, bright)
    mask = Cast<to = 1>(above)
    columns = ReduceMax<axes = [2], keepdims = 0>(mask)
    rows = ReduceMax<axes = [3], keepdims = 0>(mask)
    first_column = ArgMax<axis = 2>(columns)
    first_row = ArgMax<axis = 2>(rows)
    last_column = ArgMax<axis = 2, select_last_index = 1>(columns)
    last_row = ArgMax<axis = 2, select_last_index = 1>(rows)
    first = Concat<axis = 2>(first_column, first_row)
    last = Concat<axis = 2>(last_column, last_row)
    start = Cast<to = 1>(first)
    inner_end = Cast<to = 1>(last)
    end = Add(inner_end, one)
    present = ReduceMax<axes = [2]>(columns)
    score = Mul(present, sure)
    found = Concat<axis = 2>(start, end, score, classes)
    output0 = Pad(found, pads)
}
"""


def blocks(seconds):
    """Corners by colour: a red car drives right, a blue one stands on the right, and a green person walks left."""
    car, person = 10 + 2 * round(15 * seconds), 250 - 2 * round(5 * seconds)
    return {"red": (car, 20, car + 50, 50), "green": (person, 70, person + 24, 120), "blue": (240, 140, 290, 170)}


def picture(seconds):
    image = np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
    for colour, (left, top, right, bottom) in blocks(seconds).items():
        image[top:bottom, left:right] = PAINT[colour]
    return image


def write_yolo(path):
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model(_NETWORK)
    onnx.helper.set_model_props(model, {"names": "{0: 'person', 1: 'fork', 2: 'car'}"})
    onnx.save(model, path)
    return path


class ReaderSettings(Settings):
    delay_s: float = setting(0.0, "How long each picture takes")
    mark: str = setting("", "A file that is made whenever it starts on a picture")


class Reader:
    """Open-vocabulary: for each phrase, the blocks whose colour or class it names. It fails on a black picture."""

    Settings = ReaderSettings
    labels = ()

    def __init__(self, settings):
        self._settings = settings

    def detect(self, image, phrases):
        if self._settings.mark:
            Path(self._settings.mark).touch()
        time.sleep(self._settings.delay_s)
        if not image.any():
            raise RuntimeError("the lens cap is on")
        boxes, labels = [], []
        for colour, paint in PAINT.items():
            y, x = np.nonzero((image == paint).all(axis=2))
            named = [each for each in phrases if colour in each.split()]
            named += [each for each in phrases if each == CLASSES[colour]]
            if named and len(x):
                boxes.append((x.min(), y.min(), x.max() + 1, y.max() + 1))
                labels.append(named[0])
        return boxes, [0.9] * len(boxes), labels


def install_reader(folder):
    """A PYTHONPATH on which `Reader` is the detector plugin `reader`."""
    (info := folder / "street-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: street\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[g2mot.detectors]\nreader = street:Reader\n")
    return [str(folder), str(Path(__file__).parent)]
