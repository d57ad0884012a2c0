import numpy as np
import pytest

from g2mot_ros.core.appearance import Appearance, embed_visible
from g2mot_ros.embedders.histogram import Histogram, HistogramSettings

embed = Histogram(HistogramSettings()).embed
IMAGE = np.zeros((100, 300, 3), np.uint8)
IMAGE[:, :100], IMAGE[:, 100:200], IMAGE[:, 200:] = (0, 0, 255), (0, 0, 245), (255, 0, 0)


def test_like_colours_are_near_and_unlike_ones_are_orthogonal():
    red, dimmer, blue = embed(IMAGE, np.array([[0, 0, 100, 100], [150, 50, 151, 51], [200, 0, 300, 100]]))
    assert (red @ red, red @ blue) == pytest.approx((1, 0), abs=1e-5)
    assert red @ dimmer > 0.9


def test_a_box_off_the_image_has_no_embedding_and_rows_stay_aligned():
    corners = np.array([[-50, 0, -1, 50], [-50, -50, 20, 20], [300, 0, 350, 50], [250.2, 9.2, 250.4, 9.4]])
    embeddings = embed_visible(embed, IMAGE, corners)
    assert not embeddings[[0, 2]].any()
    np.testing.assert_allclose(embeddings[[1, 3]], embed(IMAGE, np.array([[0, 0, 9, 9], [200, 0, 209, 9]])))


def test_only_the_rows_asked_for_are_embedded_and_each_once():
    asked = []
    appearance = Appearance(5, lambda rows: asked.append(rows.tolist()) or np.float32(rows[:, None] + [0, 1]))
    appearance.raw(np.array([3, 1, 3]))
    assert appearance.raw(np.array([4, 3])).tolist() == [[4, 5], [3, 4]]
    assert asked == [[1, 3], [4]]
