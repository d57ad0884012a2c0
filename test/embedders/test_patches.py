import numpy as np
import pytest

from g2mot_ros.embedders.patches import crop, in_colour_space


def test_a_patch_holds_its_box_and_nothing_else():
    image = np.zeros((900, 500, 3), np.uint8)
    image[50:450, 100:400], image[450:850, 100:400], image[0, 0] = (10, 20, 30), (200, 100, 50), (7, 8, 9)
    large, single = crop(image, np.array([[100, 50, 400, 850], [0, 0, 1, 1]]), 16, 32)
    assert large.shape == (32, 16, 3)
    assert (large[:16] == (10, 20, 30)).all()
    assert (large[16:] == (200, 100, 50)).all()
    assert (single == (7, 8, 9)).all()


def test_noise_in_a_large_box_is_averaged():
    noise = np.random.default_rng(0).integers(0, 256, (800, 300, 3), np.uint8)
    assert crop(noise, np.array([[0, 0, 300, 800]]), 32, 32).std() < 0.4 * noise.std()


@pytest.mark.parametrize(
    ("space", "pure_green"),
    [
        ("gray", [150]),
        ("rgb", [0, 255, 0]),
        ("hsv", [85, 255, 255]),
        ("hls", [85, 128, 255]),
        ("lab", [224, 42, 211]),  # CIE's 87.7, -86.2, 83.2 in bytes
        ("luv", [224, 37, 241]),  # CIE's 87.7, -83.1, 107.4
    ],
)
def test_colour_spaces_have_their_standard_values(space, pure_green):
    converted = in_colour_space(np.full((2, 4, 5, 3), (0, 255, 0), np.uint8), space)
    np.testing.assert_allclose(converted, np.broadcast_to(pure_green, (2, 4, 5, len(pure_green))), atol=1)
