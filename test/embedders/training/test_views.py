import cv2
import numpy as np
import pytest
from pictures import texture

from g2mot_ros.embedders.recipe import Recipe
from g2mot_ros.embedders.training import photos
from g2mot_ros.embedders.training.views import Views
from g2mot_ros.recordings.video import video_writer

PLAIN = {"jitter": False, "flips": False, "deformation": False, "clutter": False}


@pytest.fixture(scope="module")
def album():
    return photos.prepare(texture(seed) for seed in range(6))


def correlations(album, **switches):
    """Between each subject's first view and each subject's second, over all pixels and channels."""
    views = Views(album, Recipe(pairs=128, **{**PLAIN, **switches})).batch(0).reshape(256, -1)
    return np.corrcoef(views)[0::2, 1::2]


def test_a_pair_shows_one_subject(album):
    assert (correlations(album).argmax(axis=1) == np.arange(128)).mean() > 0.8


@pytest.mark.parametrize("augmentation", PLAIN)
def test_each_augmentation_makes_the_views_differ_more(album, augmentation):
    assert correlations(album, **{augmentation: True}).trace() < 0.97 * correlations(album).trace()


@pytest.mark.parametrize("colour_space", ["gray", "rgb", "hsv", "hls", "lab", "luv"])
@pytest.mark.parametrize("side", [32, 64])
def test_a_batch_fits_its_variant_and_depends_on_its_number_alone(album, colour_space, side):
    views = Views(album, Recipe(colour_space=colour_space, patch=str(side), pairs=17))
    first, second = views.batch(5), views.batch(6)
    assert (first.dtype, first.shape) == (np.uint8, (34, side, side, 1 if colour_space == "gray" else 3))
    assert np.array_equal(views.batch(5), first)
    assert not np.array_equal(second, first)


def test_photos_and_videos_are_found_at_any_depth_but_not_in_hidden_folders(tmp_path):
    for name in ("a.png", "trip/b.jpg", ".thumbnails/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), texture(0))
    (tmp_path / "notes.txt").write_text("not a picture")
    with (tmp_path / "trip/film.mp4").open("wb") as file, video_writer(file, 10) as video:
        for _ in range(21):
            video.add(texture(1, 96, 64))
    assert [image.shape[1] for image in photos.read([tmp_path])] == [160, 160, 96, 96, 96]


def test_a_long_video_is_sampled_evenly_within_a_bound():
    frame = np.zeros((64, 64, 3), np.uint8)
    frame[20:40, 20:40] = 255
    kept = photos.prepare(np.maximum(frame, np.uint8(number // 25)) for number in range(2500))
    assert 500 <= len(kept) <= 1000
    assert {photo.pixels[0, 0, 0] for photo in kept} == set(range(100))


@pytest.mark.parametrize("images", [[], [np.zeros((99, 99, 3), np.uint8)], [texture(0, 900, 30)]])
def test_nothing_usable_is_an_error(images):
    with pytest.raises(ValueError, match="nothing to train on"):
        photos.prepare(images)
