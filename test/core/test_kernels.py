import os
import shutil
import subprocess
import sys
from pathlib import Path

import g2mot_ros

KERNEL = "from g2mot_ros.core.kernels import kernel\n{imports}\n@kernel\ndef {name}():\n    return {value}\n"


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "g2mot_ros"
    shutil.copytree(Path(g2mot_ros.__file__).parent / "core", package / "core")
    (package / "__init__.py").touch()
    imports = "from g2mot_ros.inner import inner"
    (package / "outer.py").write_text(KERNEL.format(imports=imports, name="outer", value="inner()"))

    def run(value):
        (package / "inner.py").write_text(KERNEL.format(imports="", name="inner", value=value))
        program = "from g2mot_ros.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path, env=environment, text=True)

    assert [run(1), run(1), run(2)] == ["1 0\n", "1 1\n", "2 0\n"]


def test_no_frame_compiles_anything_after_warming_up():
    program = """
import numpy as np
from scenes import crowd
from g2mot_ros import Tracker
from g2mot_ros.core.config import presets
import gc

def variants():
    return sum(len(kernel.signatures) for kernel in gc.get_objects() if type(kernel).__name__ == "CPUDispatcher")

for preset in presets():
    tracker = Tracker.from_preset(preset)
    tracker.warm_up()
    before = variants()
    for objects in (0, 1, 40):
        for frame in crowd(0, objects):
            tracker.update(**frame, image=np.zeros((400, 400), np.uint8) if objects else None)
        tracker.update([], [], stamp=9)
        tracker.reset()
    for number in range(5):  # a small, fast object
        tracker.update([[60 * number, 0, 60 * number + 10, 10]], [0.9], stamp=number / 30)
    print(preset, before > 0 and variants() == before)
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parents[1], text=True)
    assert "auto True" in output and "False" not in output
