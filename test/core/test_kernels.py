import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


@pytest.mark.parametrize(
    ("preset", "settings"),
    [("auto", {}), ("auto", {"embedder.plugin": "none"}), ("kam_sort", {"embedder.plugin": "none"}), ("", {})],
)
def test_no_frame_compiles_anything_after_warming_up(preset, settings):
    """Numba takes its lock to compile and to load from the cache. Within a process, one preset warms the next."""
    program = f"""
import numpy as np
from numba.core.event import install_recorder
from scenes import crowd
from g2mot_ros import Tracker
from g2mot_ros.core.config import presets

for preset in {[preset] if preset else "presets()[::-1]"}:
    tracker = Tracker.from_preset(preset, {settings})
    tracker.warm_up()
    with install_recorder("numba:compiler_lock") as compiled:
        for objects in (0, 1, 40):
            for looks in ("none", "image", "embeddings"):
                for frame in crowd(0, objects):
                    given = dict(image=np.zeros((400, 400), np.uint8), embeddings=frame["boxes"])
                    tracker.update(**frame, **{{key: given[key] for key in given if key == looks}})
                tracker.update([], [], stamp=9)
                tracker.reset()
        for number in range(5):  # a small, fast object
            tracker.update([[60 * number, 0, 60 * number + 10, 10]], [0.9], stamp=number / 30)
    assert not compiled.buffer, preset
"""
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[1], check=True)
