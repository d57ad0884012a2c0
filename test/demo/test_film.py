import numpy as np
import pytest

from g2mot_ros.demo import scene
from g2mot_ros.demo.film import Film
from g2mot_ros.recordings.video import Video

APART = np.array([[10.0, 10, 50, 50], [200, 10, 240, 50]])


def frame(number, truth=APART):
    image = np.zeros((scene.HEIGHT, scene.WIDTH, 3), np.uint8)
    return scene.Frame(number, (number - 1) / 30, image, truth, np.ones(2), ["koi"] * 2, np.array([1, 2]), truth)


def test_a_swap_is_two_switches_and_a_gap_is_none(tmp_path):
    with Film(tmp_path / "film.mp4") as film:
        film.add(frame(1), [1, 2], APART, ["koi"] * 2)
        film.add(frame(2), [], [], [])
        film.add(frame(5), [1, 2], APART, ["koi"] * 2)
        film.add(frame(6), [2, 1, 3], [*APART, [400, 200, 440, 240]], ["koi"] * 3)
    assert film.summary() == "4 frames (2 more dropped), 2 objects, 3 ids, 2 id switches, 75% of true boxes tracked"
    assert len(list(Video(tmp_path / "film.mp4"))) == 6


def test_tracks_that_blur_together_in_a_crossing_have_not_switched(tmp_path):
    crossing = np.array([[100.0, 10, 140, 50], [103, 10, 143, 50]])
    with Film(tmp_path / "film.mp4") as film:
        film.add(frame(1), [1, 2], APART, ["", ""])
        film.add(frame(2, crossing), [1, 2], crossing[::-1], ["", ""])
    assert " 0 id switches" in film.summary()


def test_a_failed_film_leaves_no_file(tmp_path):
    with pytest.raises(TimeoutError), Film(tmp_path / "film.mp4") as film:
        film.add(frame(1), [1, 2], APART, ["", ""])
        raise TimeoutError
    assert not list(tmp_path.iterdir())
