import itertools

import numpy as np
import pytest
from onnx_models import write_model

from g2mot_ros import Tracker
from g2mot_ros.core import plugins
from g2mot_ros.embedders.odesa import WEIGHTS
from g2mot_ros.embedders.onnx import Onnx, OnnxSettings

IMAGE = np.full((20, 20, 3), (51, 102, 255), np.uint8)  # blue 0.2, green 0.4, red 1
IMAGE[10:] = 0
TOP, WHOLE = np.array([[0, 0, 20, 10]]), np.array([[0, 0, 20, 20]])


@pytest.fixture
def embedder(tmp_path):
    def make(shape, operator="Flatten", kind="FLOAT", **settings):
        return Onnx(OnnxSettings(model=str(write_model(tmp_path / "m.onnx", shape, operator, kind)), **settings))

    return make


@pytest.mark.parametrize(
    ("settings", "fed"),
    [
        ({}, [(1 - 0.485) / 0.229, (0.4 - 0.456) / 0.224, (0.2 - 0.406) / 0.225]),
        ({"colour": "bgr", "mean": 0.5, "std": "0.5"}, [-0.6, -0.2, 1]),
        ({"normalisation": "none"}, [255, 102, 51]),
    ],
)
def test_the_model_is_fed_as_the_settings_say(embedder, settings, fed):
    found = embedder(["n", 3, 4, 2], **settings).embed(IMAGE, TOP)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, [np.repeat(fed, 8)], atol=1e-5)


def test_a_hardnet_style_model_gets_standardised_grey(embedder):
    hardnet = embedder(["n", 1, 2, 2], colour="gray", normalisation="per_patch")
    np.testing.assert_allclose(hardnet.embed(IMAGE, np.vstack([WHOLE, TOP])), [[1, 1, -1, -1], [0] * 4], atol=1e-4)


@pytest.mark.parametrize("kind", ["FLOAT", "FLOAT16", "UINT8"])
def test_channels_last_and_other_input_types_are_recognised(embedder, kind):
    found = embedder(["n", 2, 2, 3], kind=kind, normalisation="none").embed(IMAGE, WHOLE)
    np.testing.assert_array_equal(found, [[255, 102, 51] * 2 + [0] * 6])


def test_an_open_size_comes_from_the_settings(embedder):
    assert embedder(["n", 3, "h", "w"], height=6, width=5).embed(IMAGE, TOP).shape == (1, 90)


def test_a_model_exported_for_one_picture_takes_many_boxes(embedder):
    pooled = embedder([1, 3, 4, 4], "GlobalAveragePool", normalisation="none")
    np.testing.assert_allclose(pooled.embed(IMAGE, np.vstack([TOP, WHOLE, TOP]))[:, 0], [255, 127.5, 255])


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        (["n", 3, "h", "w"], {}, "set embedder.height and embedder.width"),
        (["n", 3, 8, 4], {"width": 8}, "takes 3 x 8 x 4, but .* ask for 8 x 8"),
        (["n", 1, 8, 8], {}, "embedder.colour 'rgb' gives 3"),
        (["n", 1, 8, 8], {"colour": "gray"}, "embedder.mean cannot be"),
        (["n", 77], {}, "not a picture"),
        (["n", 3, 8, 8], {"operator": "Relu"}, r"gives \(3, 8, 8\) for each picture, not a vector"),
        (["n", 3, 8, 8], {"output": "features"}, "valid: y"),
        (["n", 3, 8, 8], {"kind": "UINT8"}, "takes bytes"),
        (["n", 3, 8, 8], {"std": "0"}, "embedder.std cannot be '0'"),
        (["n", 3, 8, 8], {"mean": "grey"}, "embedder.mean cannot be 'grey'"),
    ],
)
def test_a_model_that_does_not_fit_fails_at_construction(embedder, shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        embedder(shape, **options)


@pytest.mark.parametrize(
    ("model", "cause"),
    [("", "needs embedder.model"), (WEIGHTS, "is not a file"), (WEIGHTS / "odesa.int8.onnx", "plugin to odesa")],
)
def test_the_wrong_path_is_explained(model, cause):
    with pytest.raises(ValueError, match=cause):
        Onnx(OnnxSettings(model=str(model)))


def test_it_tracks_with_every_motion_model_and_associator(tmp_path):
    own = {"embedder.plugin": "onnx", "embedder.model": str(write_model(tmp_path / "m.onnx", ["n", 3, 4, 2]))}
    for motion, associator in itertools.product(plugins.names("motion"), plugins.names("associator")):
        tracker = Tracker.from_preset("auto", own | {"motion.plugin": motion, "associator.plugin": associator})
        for number in range(5):
            tracks = tracker.update([[0, 0, 9, 9], [11, 11, 20, 20]], [0.9, 0.9], stamp=number / 30, image=IMAGE)
        assert tracks.ids.tolist() == [1, 2], (motion, associator)
