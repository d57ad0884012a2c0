import pytest

from g2mot_ros.core.config_file import read_file


def test_a_setting_outside_ros_parameters_is_refused_rather_than_ignored(tmp_path):
    (tmp_path / "node.yaml").write_text("g2mot:\n  ros__parameters:\n    preset: kam_sort\n  motion.alpha: 2\n")
    with pytest.raises(ValueError, match=r"g2mot\.motion\.alpha is not under ros__parameters"):
        read_file(tmp_path / "node.yaml")
