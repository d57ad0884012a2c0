import json
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from pictures import texture

from g2mot_ros.cli.main import run

TINY = "--set width=0.125 --set dimensions=64 --set pairs=16"


@pytest.fixture(autouse=True)
def _sequence(tmp_path, monkeypatch):
    """Three figures for ten frames, with four kinds of row that must not be judged."""
    monkeypatch.chdir(tmp_path)
    Path("set/seq/img1").mkdir(parents=True)
    Path("set/seq/gt").mkdir()
    rows = []
    for frame in range(1, 11):
        image = texture(0, 240, 120)
        for identity in range(3):
            left = 5 + 70 * identity + 2 * frame
            image[20:100, left : left + 40] = texture(10 + identity, 40, 80)
            rows.append(f"{frame},{identity},{left},20,40,80,1,1,1")
        rows += [f"{frame},{rest}" for rest in ("7,0,0,9,9,0,1,1", "8,0,0,9,9,1,1,0.2", "9,300,0,9,9,1,1,1")]
        rows.append(f"{frame},-1,0,0,9,9,1,1,1")
        cv2.imwrite(f"set/seq/img1/{frame}.png", image)
    Path("set/seq/gt/gt.txt").write_text("\n".join(rows))


def embedder(line, *more):
    return run(["embedder", *line.split(), *more])


def test_eval_reports_retrieval_and_cost(capsys):
    assert embedder("eval set --json out.json -e odesa -e", "histogram bins=3") == 0
    results = json.loads(Path("out.json").read_text())["embedders"]
    assert list(results) == ["odesa", "histogram bins=3"]
    for result in results.values():
        found = result["sequences"]["seq"]
        assert (found["boxes"], found["matching_pairs"], found["other_pairs"]) == (30, 3 * 45, 3 * 100)
        assert result["true_positive_rates"] == [None] * 4 + [1.0] * 3
        assert 0 < result["latency"]["batched_ms"] < 100
    assert capsys.readouterr().out.splitlines()[1].split() == ["odesa", "seq", *"----", *["100.0"] * 3]


def test_eval_thins_frames_and_admits_hidden_boxes_on_request():
    assert embedder("eval set/seq -e histogram --every 2 --min-visibility 0.1 --json out.json") == 0
    assert json.loads(Path("out.json").read_text())["embedders"]["histogram"]["sequences"]["seq"]["boxes"] == 5 * 4


def test_eval_draws_maps_and_manifolds():
    pytest.importorskip("matplotlib")
    pytest.importorskip("sklearn")
    assert embedder("eval set -e histogram --pictures drawn") == 0
    drawn = sorted(Path("drawn").iterdir())
    assert [file.name for file in drawn] == ["seq-histogram-manifolds.png", "seq-histogram-sensitivity.png"]
    assert all(np.ptp(cv2.imread(str(file)), axis=2).any() for file in drawn)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("eval nowhere", "nowhere does not exist"),
        ("eval set/seq/img1", "has no gt/gt.txt"),
        ("eval set --every 11", "no counted, visible box"),
        ("eval set -e sift", "histogram"),
        ("eval set -e none", "nothing to measure"),
        ("eval set --json set/seq/gt/gt.txt", "is also an input"),
        ("train set -o m.onnx --set patch=48", "allowed: 32, 64"),
        ("train set -o m.onnx --set epochs=3", "valid here: colour_space"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(line, cause, capsys):
    assert embedder(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert [path.name for path in Path().iterdir()] == ["set"]


def test_training_survives_a_kill_and_its_model_embeds(capsys):
    pytest.importorskip("torch")
    pytest.importorskip("onnx")
    line = f"train set -o m.onnx {TINY} --set steps=40"
    command = [sys.executable, "-c", "from g2mot_ros.cli.main import main; main()", "embedder", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path("m.checkpoint").exists():
            time.sleep(0.005)
        process.kill()
    assert not Path("m.onnx").exists()
    assert embedder(line) == 0
    assert "m.checkpoint holds 1 of 40 steps" in capsys.readouterr().err
    assert embedder("eval set --json out.json -e", "odesa model=m.onnx") == 0
    assert json.loads(Path("out.json").read_text())["embedders"]["odesa model=m.onnx"]["true_positive_rates"][-1] > 0.9
