import subprocess
import sys

import cv2
import numpy as np
import pytest
from pictures import texture

from g2mot_ros.core.appearance import embed_visible
from g2mot_ros.embedders.odesa import WEIGHTS, Odesa, OdesaSettings

IMAGE = texture(0, 320, 240)
BOXES = np.array([[x, y, x + 50, y + 100] for x in (10, 90, 170, 250) for y in (10, 130)])


@pytest.fixture(scope="module")
def odesa():
    return Odesa(OdesaSettings(device="cpu"))


def figures(places, backdrop):
    """Twelve oval figures in a row, and their boxes."""
    image = texture(backdrop, 960, 120)
    oval = cv2.ellipse(np.zeros((100, 50), np.uint8), (25, 50), (20, 48), 0, 0, 360, 1, cv2.FILLED) > 0
    for seed, place in enumerate(places):
        image[10:110, 15 + 80 * place : 65 + 80 * place][oval] = texture(100 + seed, 50, 100)[oval]
    return image, np.array([[15 + 80 * place, 10, 65 + 80 * place, 110] for place in places])


def test_objects_are_known_again_on_another_background_in_other_light_with_a_loose_box(odesa):
    before = odesa.embed(*figures(range(12), 1))
    image, boxes = figures(range(11, -1, -1), 2)
    after = odesa.embed((0.9 * image).astype(np.uint8), boxes + np.array([4, -3, 6, 5]))
    assert (after @ before.T).argmax(axis=1).tolist() == list(range(12))


def test_embeddings_are_unit_vectors_that_do_not_depend_on_their_batch(odesa):
    found = odesa.embed(IMAGE, BOXES)
    assert (found.dtype, found.shape) == (np.float32, (8, 128))
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(Odesa(OdesaSettings(device="cpu", batch=3)).embed(IMAGE, BOXES), found, atol=1e-5)


def test_the_cpu_and_gpu_weights_are_the_same_network(odesa):
    half = Odesa(OdesaSettings(device="cpu", model=str(WEIGHTS / "odesa.fp16.onnx")))
    assert (half.embed(IMAGE, BOXES) * odesa.embed(IMAGE, BOXES)).sum(axis=1).min() > 0.98
    assert sum(file.stat().st_size for file in WEIGHTS.iterdir()) < 6e6


def test_a_change_of_resolution_keeps_the_look(odesa):
    larger = odesa.embed(cv2.resize(IMAGE, None, fx=4, fy=4), 4 * BOXES)
    assert (larger * odesa.embed(IMAGE, BOXES)).sum(axis=1).min() > 0.95


def test_grey_pictures_still_tell_objects_apart(odesa):
    grey = cv2.cvtColor(cv2.cvtColor(IMAGE, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    assert (odesa.embed(grey, BOXES + 2) @ odesa.embed(grey, BOXES).T).argmax(axis=1).tolist() == list(range(8))


def test_one_pixel_is_embedded_as_a_flat_box_of_its_colour(odesa):
    flat = np.full((40, 40, 3), IMAGE[-1, -1])
    np.testing.assert_array_equal(
        odesa.embed(IMAGE, np.array([[319, 239, 320, 240]])), odesa.embed(flat, np.array([[0, 0, 40, 40]]))
    )


def test_a_box_off_the_image_has_no_embedding_and_rows_stay_aligned(odesa):
    found = embed_visible(odesa.embed, IMAGE, np.array([[400.0, 0, 450, 50], [-20, -20, 30, 30], BOXES[3]]))
    assert not found[0].any()
    np.testing.assert_allclose(found[1:], odesa.embed(IMAGE, np.array([[0, 0, 30, 30], BOXES[3]])), atol=1e-5)


def test_a_read_only_strided_image_is_accepted(odesa):
    view = np.dstack([IMAGE[..., ::-1], IMAGE[..., :1]])[..., 2::-1]
    view.flags.writeable = False
    np.testing.assert_array_equal(odesa.embed(view, BOXES), odesa.embed(IMAGE, BOXES))


def test_onnx_runtime_is_loaded_only_by_the_first_image():
    code = """
import sys, numpy as np
from g2mot_ros.embedders.odesa import Odesa
odesa = Odesa(Odesa.Settings(device="cpu"))
print(repr(odesa.provider), "onnxruntime" in sys.modules)
odesa.embed(np.zeros((4, 4, 3), np.uint8), np.array([[0, 0, 4, 4]]))
print(odesa.provider, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "'' False\nCPUExecutionProvider False\n"


def test_a_missing_model_fails_at_construction(tmp_path):
    with pytest.raises(ValueError, match=r"gone\.onnx does not exist"):
        Odesa(OdesaSettings(model=str(tmp_path / "gone.onnx")))


def test_another_kind_of_model_points_to_the_onnx_embedder(tmp_path):
    from onnx_models import write_model

    with pytest.raises(ValueError, match=r"embedder\.plugin to onnx"):
        Odesa(OdesaSettings(model=str(write_model(tmp_path / "m.onnx", ["n", 32, 32, 3]))))


def test_an_explicit_gpu_is_met_or_refused_at_construction():
    try:
        provider = Odesa(OdesaSettings(device="cuda")).provider
    except ValueError as error:
        assert "device 'cuda' was asked for" in str(error)
    else:
        assert provider == "CUDAExecutionProvider"
