import numpy as np
import pytest

from g2mot_ros.evaluation.embedders.retrieval import retrieve


def at_angles(degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]).astype(np.float32)


def test_a_small_case_gives_the_rate_counted_by_hand():
    # Matching pairs are 2, 10 and 40 degrees apart. The 12 others begin 5, 15, 17, so FAR 0.1 admits under 15.
    found = retrieve(at_angles([0, 2, 17, 27, 32, 72]), np.array([1, 1, 2, 2, 3, 3]), np.zeros(6))
    assert (found.matching_pairs, found.other_pairs) == (3, 12)
    assert found.true_positive_rates == (*[None] * 6, pytest.approx(2 / 3))


def test_random_embeddings_accept_as_many_true_pairs_as_false():
    random = np.random.default_rng(0)
    found = retrieve(at_angles(random.uniform(0, 360, 1700)), np.arange(1700) % 5, np.zeros(1700))
    assert found.true_positive_rates[0] < 1e-3
    assert found.true_positive_rates[4:] == pytest.approx([0.01, 0.05, 0.1], rel=0.1)


def test_a_constant_embedding_earns_nothing():
    assert retrieve(at_angles(np.zeros(20)), np.arange(20) % 2, np.zeros(20)).true_positive_rates[-1] == 0


def test_pairs_far_apart_in_time_can_be_left_out():
    found = retrieve(at_angles(np.zeros(6)), np.array([1, 2] * 3), np.array([0.0, 0, 1, 1, 9, 9]), within_s=1)
    assert (found.matching_pairs, found.other_pairs) == (2, 5)


def test_a_lone_object_has_no_rates():
    assert set(retrieve(at_angles(np.arange(30)), np.ones(30, int), np.zeros(30)).true_positive_rates) == {None}
