import os
import subprocess
import sys

from g2mot_ros.cli.main import run


def test_plugins_are_listed_with_their_settings_beside_the_presets(capsys):
    assert run(["plugins"]) == 0
    listing = capsys.readouterr().out
    for expected in ("kam_sort", "kalman_pp", "motion.alpha=", "histogram", "lifecycle.max_lost_s="):
        assert expected in listing


def test_markdown_has_a_row_of_five_cells_for_a_setting(capsys):
    assert run(["plugins", "--markdown"]) == 0
    (row,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("| `motion.alpha`"))
    assert row.split(" | ")[2:4] == ["standard deviations", "0 to 10"]
    assert row.count("|") == 6


def test_a_broken_plugin_is_explained_and_the_others_are_listed(tmp_path):
    (tmp_path / "cracked.py").write_text("raise RuntimeError('needs a [/gpu]')")
    (info := tmp_path / "cracked-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: cracked\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[g2mot.motion_models]\ncracked = cracked:Model\n")
    search_path = os.pathsep.join([str(tmp_path), *filter(None, sys.path)])
    done = subprocess.run(
        [sys.executable, "-c", "from g2mot_ros.cli.main import main; main()", "plugins"],
        env={**os.environ, "PYTHONPATH": search_path, "COLUMNS": "300"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    for expected in ("BROKEN", "needs a [/gpu]", "motion.alpha="):
        assert expected in done.stdout
