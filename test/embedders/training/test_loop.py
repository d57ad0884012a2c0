from itertools import islice

import numpy as np
import pytest
from pictures import texture

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")

from g2mot_ros.embedders.odesa import Odesa, OdesaSettings  # noqa: E402
from g2mot_ros.embedders.patches import crop, in_colour_space  # noqa: E402
from g2mot_ros.embedders.recipe import Recipe  # noqa: E402
from g2mot_ros.embedders.training import photos  # noqa: E402
from g2mot_ros.embedders.training.loop import Training  # noqa: E402

ALBUM = photos.prepare(texture(seed) for seed in range(4))
BOXES = np.array([[0, 0, 50, 90], [60, 30, 150, 70], [100, 80, 120, 110]])


def recipe(**changes):
    return Recipe(**{"width": 0.125, "dimensions": 64, "pairs": 16, "steps": 4, **changes})


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    torch.set_num_threads(1)


def test_training_lowers_the_loss(tmp_path):
    losses = list(Training(ALBUM, recipe(steps=60, clutter=False), tmp_path / "c").losses())
    assert np.mean(losses[-10:]) < 0.85 * np.mean(losses[:3])


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU's sums are not repeatable")
def test_a_stopped_run_carries_on_to_the_same_weights(tmp_path):
    whole = Training(ALBUM, recipe(), tmp_path / "whole")
    list(whole.losses())
    list(islice(Training(ALBUM, recipe(), tmp_path / "stopped").losses(), 2))
    resumed = Training(ALBUM, recipe(), tmp_path / "stopped")
    assert 0 < resumed.step < 4
    list(resumed.losses())
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    next(Training(ALBUM, recipe(), tmp_path / "c").losses())
    with pytest.raises(ValueError, match="made with other flips, photos"):
        Training(ALBUM[1:], recipe(flips=False), tmp_path / "c")


class _RunsCode:
    def __reduce__(self):
        return print, ("unpickled",)


def test_a_foreign_file_is_neither_run_nor_overwritten(tmp_path, capsys):
    torch.save(_RunsCode(), tmp_path / "c")
    before = (tmp_path / "c").read_bytes()
    with pytest.raises(ValueError, match="is not a training checkpoint"):
        Training(ALBUM, recipe(), tmp_path / "c")
    assert "unpickled" not in capsys.readouterr().out
    assert (tmp_path / "c").read_bytes() == before


@pytest.mark.parametrize(
    ("precision", "colour_space", "side", "cosine"),
    [("fp32", "gray", 64, 0.99999), ("fp16", "hsv", 32, 0.999), ("int8", "lab", 32, 0.98)],
)
def test_the_exported_model_gives_the_networks_embeddings(tmp_path, precision, colour_space, side, cosine):
    training = Training(ALBUM, recipe(colour_space=colour_space, patch=str(side)), tmp_path / "c")
    list(training.losses())
    training.export(tmp_path / "m.onnx", precision)
    found = Odesa(OdesaSettings(model=str(tmp_path / "m.onnx"))).embed(texture(9), BOXES)
    patches = in_colour_space(crop(texture(9), BOXES, side, side), colour_space)
    expected = training.network.eval()(torch.from_numpy(patches)).detach().numpy()
    assert (found * expected).sum(axis=1).min() > cosine
