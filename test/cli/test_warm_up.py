import subprocess
import sys
from pathlib import Path

import numpy as np
from recorded import g2mot
from room import EXACT, Body, Room
from sensors import write_bag

from g2mot_ros.core.kernels import kernel_folder

SETTINGS = "--preset sort --set embedder.plugin=histogram --set fixed_frame=odom"
COUNT_COMPILATIONS = f"""
from numba.core.event import install_recorder
from g2mot_ros.cli.main import run
from g2mot_ros.parameters import resolve_parameters
from g2mot_ros.pipeline import Pipeline
with install_recorder("numba:compile") as compiled:
    Pipeline(resolve_parameters({{"preset": "sort", "embedder.plugin": "histogram"}}), live=True).warm_up()
    assert run("track bag -o out.mcap {SETTINGS}".split()) == 0
print("compiled", len(compiled.buffer))
"""


FIRST_START = """
from numba.core import event
from g2mot_ros.node.preparation import Preparation
from g2mot_ros.parameters import resolve_parameters
from g2mot_ros.pipeline import Pipeline
pipeline = Pipeline(resolve_parameters({"preset": "sort"}))
with event.install_recorder("numba:run_pass") as passes:
    Preparation(pipeline.warm_up, "tracker", pipeline.tracker.config).run()
    pipeline.warm_up()
print(len(passes.buffer))
"""


def command(line):
    program = "from g2mot_ros.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", program, *line.split()], capture_output=True, text=True)


def test_after_it_nothing_compiles_and_a_node_fills_any_gap_in_another_process(tmp_path, monkeypatch):
    write_bag(
        tmp_path / "bag", Room(lambda at: (0, 0, 0), [Body(lambda at: np.array([4.0, at]))], 1, noise=EXACT).events
    )
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    done = command(f"warm-up {SETTINGS}")
    assert (done.returncode, done.stderr) == (0, "")
    assert Path(done.stdout.split()[-1]) == tmp_path / "cache/g2mot/kernels" / kernel_folder().name
    assert subprocess.check_output([sys.executable, "-c", COUNT_COMPILATIONS], cwd=tmp_path).endswith(b"compiled 0\n")

    # The node's first start compiles in another process. One kernel is missing, since all would take half a minute.
    for file in (reports := list((tmp_path / "cache").rglob("*tracks.report*"))):
        file.unlink()
    assert reports
    assert subprocess.check_output([sys.executable, "-c", FIRST_START]).split() == [b"0"]
    assert any((tmp_path / "cache").rglob("*tracks.report*"))


def test_it_fails_at_once_where_nothing_could_be_kept(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    done = command("warm-up")
    assert done.returncode == 2
    assert done.stderr.startswith(f"g2mot: error: compiled kernels cannot be saved in {tmp_path}/file/g2mot")


def test_it_loads_the_detector_that_a_parameter_file_names(tmp_path, capsys):
    file = tmp_path / "node.yaml"
    file.write_text("/**:\n  ros__parameters:\n    preset: sort\n    detector: {plugin: yolo, model: lost.onnx}\n")
    assert g2mot(f"warm-up --config {file}") == 2
    assert "lost.onnx does not exist" in capsys.readouterr().err


def test_a_text_model_that_cannot_be_had_is_a_note(tmp_path, capsys):
    assert g2mot(f"warm-up --preset sort --set query=dog --set grounding.text_model={tmp_path}") == 0
    assert "note: queries will match only labels that are spelt like them" in capsys.readouterr().err
