"""Set G2MOT_TEST_DOWNLOADS=1 to run the tests that download a model."""

import os

import numpy as np
import pytest
from pictures import texture

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from g2mot_ros.embedders.onnx import Onnx, OnnxSettings  # noqa: E402
from g2mot_ros.embedders.patches import crop  # noqa: E402
from g2mot_ros.embedders.training.pretrained import DINOV2, RESNET, export_pretrained  # noqa: E402

downloads = pytest.mark.skipif(not os.environ.get("G2MOT_TEST_DOWNLOADS"), reason="set G2MOT_TEST_DOWNLOADS=1")
BOXES = np.array([[0, 0, 50, 90], [60, 30, 150, 70], [100, 80, 120, 110]])


def dinov2(pictures):
    import transformers

    return transformers.AutoModel.from_pretrained(DINOV2)(pictures).last_hidden_state[:, 0]


def resnet18(pictures):
    """He et al.'s network, written out on timm's own names for the weights."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights, functional = load_file(hf_hub_download(RESNET, "model.safetensors")), torch.nn.functional

    def layer(x, conv, norm, stride):
        kernel = weights[f"{conv}.weight"]
        statistics = (weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *statistics)

    x = functional.max_pool2d(layer(pictures, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
        halves = f"{block}.downsample.0.weight" in weights
        y = layer(layer(x, f"{block}.conv1", f"{block}.bn1", 1 + halves).relu(), f"{block}.conv2", f"{block}.bn2", 1)
        x = (y + (layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else x)).relu()
    return x.mean(dim=(2, 3))


@downloads
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(("name", "original"), [(DINOV2, dinov2), (RESNET, resnet18)])
def test_an_export_with_default_settings_agrees_with_the_original(tmp_path, name, original, precision):
    export_pretrained(name, tmp_path / "m.onnx", 56, 112, precision)
    found = Onnx(OnnxSettings(model=str(tmp_path / "m.onnx"))).embed(texture(0), BOXES)
    rgb = (crop(texture(0), BOXES, 56, 112)[..., ::-1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    expected = original(torch.from_numpy(rgb).permute(0, 3, 1, 2).float()).detach()
    assert torch.cosine_similarity(torch.from_numpy(found), expected).min() > 0.999


@pytest.mark.parametrize(("name", "cause"), [("osnet", "valid: facebook/dinov2-small"), (DINOV2, "multiples of 14")])
def test_what_cannot_be_exported_is_refused_before_any_download(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        export_pretrained(name, tmp_path / "m.onnx", 64, 128, "fp32")
