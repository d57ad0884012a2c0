import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from recorded import g2mot, refusal, write_rows


def statistics(options=""):
    assert g2mot(f"stats seq --json stats.json {options}") == 0
    return {row["quantity"]: row for row in json.loads(Path("stats.json").read_text())["overall"]}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_measures_are_the_supplements_formulas():
    first = [(1, 1, 0, 0, 10, 10), (1, 2, 5, 0, 10, 10), (1, 3, 40, 0, 10, 10)]
    rows = [(*row, 1) for row in [*first, (2, 1, 0, 0, 10, 5), (2, 3, 40, 0, 10, 10)]]
    write_rows("seq/gt/gt.txt", [*rows, (2, 4, 0, 0, 9, 9, 0)])
    picture = np.zeros((20, 60, 3), np.uint8)
    picture[:, 30:] = 255
    Path("seq/img1").mkdir()
    for number in (1, 2):
        cv2.imwrite(f"seq/img1/{number}.png", picture)
    found = statistics("--set embedder.plugin=histogram")
    expected = {"Obj.": 2.5, "Den.": 1.5, "Occ.": 100 / 9 / 2, "Mot.": 75, "App.": 100 / 3 / 2, "boxes": 5, "tracks": 3}
    assert {name: found[name]["value"] for name in expected} == pytest.approx(expected, abs=0.001)
    assert (found["Mot."]["deviation"], found["Mot."]["threshold"], found["Mot."]["diverse"]) == (25, ">80 (>5)", "no")


@pytest.mark.parametrize("seed", range(5))
def test_density_is_the_peak_of_a_heat_map(seed):
    boxes, heat = np.random.default_rng(seed).integers(2, 20, (15, 4)), np.zeros((40, 40))
    for x, y, w, h in boxes:
        heat[y : y + h, x : x + w] += 1
    write_rows("seq/gt/gt.txt", [(1, name, *box) for name, box in enumerate(boxes)])
    assert statistics()["Den."]["value"] == heat.max()


def test_memory_does_not_follow_the_pairs_of_all_frames():
    write_rows("seq/gt/gt.txt", [(1, 1, 0, 0, 9, 9)])
    statistics()  # imports
    write_rows("seq/gt/gt.txt", [(n, i, 5 * i, 0, 9, 9) for n in range(1, 41) for i in range(500)])
    tracemalloc.start()
    assert statistics()["Den."]["value"] == 2
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6  # the pairs take 40 MB


def test_too_many_objects_in_a_frame_are_refused(capsys):
    write_rows("seq/gt/gt.txt", [(1, i, i, 0, 9, 9) for i in range(2001)])
    assert "limit of 2,000 objects" in refusal("stats seq", capsys)
