import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from textbook import imm_step

from g2mot_ros.world import imm

STEP_S, MOVING_VAR = 0.1, (0.01, 3.0)


def model(mode):
    """White-noise acceleration. The standing model first forgets its velocity, and wanders a little."""
    transition = np.kron([[1, STEP_S], [0, 1]], np.eye(3))
    process = (imm.STANDING_ACCELERATION_VAR, *MOVING_VAR)[mode] * np.kron(
        [[STEP_S**3 / 3, STEP_S**2 / 2], [STEP_S**2 / 2, STEP_S]], np.eye(3)
    )
    if mode != imm.STANDING:
        return transition, process
    rest = np.diag([imm.STANDING_WANDER_VAR * STEP_S] * 3 + [imm.FIRST_SPEED[mode] ** 2] * 3)
    return transition @ np.diag([1, 1, 1, 0, 0, 0]), transition @ rest @ transition.T + process


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_equals_the_textbook_imm(seed):
    random, (state, spare) = np.random.default_rng(seed), np.zeros(2, imm.FILTER)
    axes, noise_var = Rotation.from_rotvec(random.normal(size=3)).as_matrix().copy(), np.array([1e-3, 2e-3, 1e-2])
    truth, noise = np.array([1.0, 2, 3]), axes.T @ np.diag(noise_var) @ axes
    imm.start(state, truth, axes, noise_var)

    weights, means = np.array(imm.FIRST_WEIGHT), np.array([[*truth, 0, 0, 0]] * 3)
    covariances = np.array([np.kron(np.diag([1, 0]), noise) + np.diag([0] * 3 + [v**2] * 3) for v in imm.FIRST_SPEED])
    stays = np.exp(-STEP_S * np.array(imm.CHANGES_PER_S))[:, None]
    switching, winners = np.where(np.eye(3), stays, (1 - stays) / 2), set()
    for number in range(70):
        truth = truth + STEP_S * np.array([1.2, 0.4, 0]) * (number > 25)
        measured = random.multivariate_normal(truth, noise)
        imm.predict(state, spare, STEP_S, MOVING_VAR, 1.0)
        imm.correct(state, measured[None], axes, noise_var)
        weights, means, covariances = imm_step(
            weights, means, covariances, switching, map(model, range(3)), np.eye(3, 6), noise, measured
        )
        for name, expected in (("weight", weights), ("mean", means), ("cov", covariances)):
            np.testing.assert_allclose(state[name], expected, atol=1e-6)
        winners.add(weights.argmax())
    assert winners == {imm.STANDING, imm.STEADY, imm.MANOEUVRING}
