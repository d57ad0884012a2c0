import math

import pytest

torch = pytest.importorskip("torch")

from g2mot_ros.embedders.recipe import Recipe  # noqa: E402
from g2mot_ros.embedders.training.loss import sosnet_loss  # noqa: E402
from g2mot_ros.embedders.training.network import Network  # noqa: E402


@pytest.mark.parametrize(
    ("colour_space", "patch", "dimensions", "million_parameters", "million_macs"),
    [
        ("gray", "32", 128, 1.3357, 39.09),
        ("hsv", "32", 128, 1.3363, 39.68),
        ("hsv", "64", 128, 1.3641, 98.96),
        ("hsv", "64", 512, 4.5106, 102.11),
    ],
)
def test_sizes_are_those_of_table_c1(colour_space, patch, dimensions, million_parameters, million_macs):
    network = Network(Recipe(colour_space=colour_space, patch=patch, dimensions=dimensions, width=1)).eval()
    macs = []
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(lambda layer, _, out: macs.append(out.numel() * layer.weight[0].numel()))
    found = network(torch.zeros(1, int(patch), int(patch), 1 if colour_space == "gray" else 3, dtype=torch.uint8))
    assert found.shape == (1, dimensions)
    assert round(sum(part.numel() for part in network.parameters()) / 1e6, 4) == million_parameters
    assert round(sum(macs) / 1e6, 2) == million_macs


def test_the_loss_is_sosnets_formula():
    random = torch.Generator().manual_seed(0)
    anchors = torch.nn.functional.normalize(torch.randn(40, 5, generator=random, dtype=torch.float64))
    positives = torch.nn.functional.normalize(anchors + 0.3 * torch.randn(40, 5, generator=random))
    a, p = anchors.tolist(), positives.tolist()
    kinds, rows = ((a, a), (a, p), (p, a), (p, p)), range(40)

    def nearest(i):
        return {j for x, y in kinds for j in sorted(set(rows) - {i}, key=lambda j: math.dist(x[i], y[j]))[:8]}

    near = [nearest(i) for i in rows]
    expected = 0
    for i in rows:
        hardest = min(math.dist(x[i], y[j]) for x, y in kinds for j in rows if j != i)
        gaps = [math.dist(a[i], a[j]) - math.dist(p[i], p[j]) for j in rows if j in near[i] or i in near[j]]
        expected += max(0, 1 + math.dist(a[i], p[i]) - hardest) ** 2 + math.sqrt(1e-6 + sum(gap**2 for gap in gaps))
    assert sosnet_loss(anchors, positives).item() == pytest.approx(expected / 40)


def test_duplicates_are_not_negatives_and_keep_the_gradient_finite():
    vectors = torch.eye(4)[[0, 0, 1, 2, 3]].requires_grad_()
    loss = sosnet_loss(vectors, vectors)
    loss.backward()
    assert loss.item() < 0.01
    assert vectors.grad.isfinite().all()
