import re
import subprocess
import sys

from g2mot_ros.cli.main import run
from g2mot_ros.demo import scene
from g2mot_ros.recordings.video import Video


def test_help_loads_nothing_heavy():
    program = "from g2mot_ros.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-X", "importtime", "-c", program, "--help"], capture_output=True, text=True)
    assert done.returncode == 0
    assert "track" in done.stdout
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "pydantic", "cv2", "av", "torch", "rclpy"}


def test_version_is_printed(capsys):
    assert run(["--version"]) == 0
    assert re.fullmatch(r"g2mot \d+\.\d+\.\d+\n", capsys.readouterr().out)


def test_the_demo_films_the_whole_scene_and_holds_most_ids(tmp_path, capsys):
    assert run(["demo", "-o", str(tmp_path / "demo.mp4")]) == 0
    summary = re.search(r"(\d+) objects, (\d+) ids, (\d+) id switches, (\d+)%", capsys.readouterr().out)
    objects, ids, switches, tracked = map(int, summary.groups())
    assert objects == scene.FISH <= ids <= 2 * objects
    assert switches <= objects
    assert tracked >= 85
    assert Video(tmp_path / "demo.mp4").count == scene.LENGTH


def test_running_out_of_memory_is_said_in_words(monkeypatch, capsys):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr("g2mot_ros.cli.options.chosen_setup", exhausted)
    assert run(["track", "any", "-o", "out.txt"]) == 2
    assert capsys.readouterr().err == "g2mot: error: there is not enough memory for this input\n"
