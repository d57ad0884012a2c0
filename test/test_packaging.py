import shutil
import subprocess
import sys
import zipfile


def test_a_wheel_built_from_the_sdist_holds_every_file_of_the_package(sources, tmp_path):
    for source in sources:
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / source.name)
    package = (tmp_path / "g2mot_ros").rglob("*")
    expected = {str(x.relative_to(tmp_path)) for x in package if x.is_file() and "__pycache__" not in x.parts}
    build = "from setuptools.build_meta import build_sdist; build_sdist('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-cache-dir", *tmp_path.glob("dist/*.tar.gz")], cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()
