import numpy as np

from g2mot_ros.evaluation.embedders.sensitivity import misalignment_map, occlusion_map

BOX = np.array([40, 40, 150, 150])


class Corner:
    """An embedder that sees only the colour of a box's top right pixel."""

    def embed(self, image, boxes):
        return image[boxes[:, 1], boxes[:, 2] - 1].astype(np.float32)


def test_misalignment_rows_go_down_and_columns_go_right():
    image = np.full((220, 220, 3), (255, 0, 0), np.uint8)
    image[:, 150:] = (0, 255, 0)
    np.testing.assert_allclose(misalignment_map(Corner(), image, BOX), np.tile([0] * 6 + [2**0.5] * 5, (11, 1)))


def test_an_occluder_matters_only_where_the_embedder_looks():
    image = np.full((220, 220, 3), (255, 0, 0), np.uint8)
    small, large = (occlusion_map(Corner(), image, BOX, share) for share in (0.1, 0.35))
    assert np.argwhere(small).tolist() == [[0, 10]]
    assert np.argwhere(large).tolist() == [[0, 9], [0, 10], [1, 9], [1, 10]]
    assert (image == (255, 0, 0)).all()
