import numpy as np
import pytest

from g2mot_ros.core.appearance import Appearance


@pytest.mark.parametrize("rows", [[0, 2], np.array([0, 2], np.int32), np.array([True, False, True])])
def test_rows_are_chosen_as_in_numpy(rows):
    appearance = Appearance(3, lambda asked: np.eye(3, dtype=np.float32)[asked])
    assert appearance.unit(rows).tolist() == [[1, 0, 0], [0, 0, 1]]
