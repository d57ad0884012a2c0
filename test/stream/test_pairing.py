import numpy as np
import pytest

from g2mot_ros.stream.pairing import MAX_WAITING_FRAMES, Pairing


@pytest.fixture
def pairing():
    return Pairing(wait_s=0.5, kept_images=8)


def frame(pairing, stamp, now):
    pairing.add_frame(stamp, stamp, now)
    return list(pairing.release(now))


def image(pairing, stamp, now, message=None):
    pairing.add_image(stamp, message or b"%d" % stamp, now)
    return list(pairing.release(now))


@pytest.mark.parametrize("seed", range(20))
def test_every_frame_gets_its_own_image_however_the_two_topics_interleave(seed):
    random = np.random.default_rng(seed)
    images, frames = (np.flatnonzero(random.random(40) > 0.2).tolist() for _ in range(2))
    queues, released = {image: list(images), frame: list(frames)}, []
    pairing = Pairing(wait_s=1, kept_images=40)
    pairing.expect_images(0)
    for send in random.permutation([image] * len(images) + [frame] * len(frames)):
        released += send(pairing, queues[send].pop(0), 0)
    released += pairing.drain()
    assert released == [(stamp, b"%d" % stamp if stamp in images else None) for stamp in frames]


def test_without_a_camera_nothing_waits(pairing):
    assert frame(pairing, 1, now=0) == [(1, None)]


def test_a_later_image_ends_the_wait_for_a_lost_one(pairing):
    image(pairing, 1, now=0)
    assert frame(pairing, 2, now=0) == []
    assert image(pairing, 3, now=0) == [(2, None)]


def test_when_images_stop_one_frame_waits_and_the_next_do_not_until_images_return(pairing):
    image(pairing, 1, now=0)
    assert frame(pairing, 2, now=1) == list(pairing.release(1.49)) == []
    assert list(pairing.release(1.5)) == [(2, None)]
    assert frame(pairing, 3, now=1.6) == [(3, None)]
    image(pairing, 3, now=1.7)
    assert frame(pairing, 4, now=1.8) == []
    assert image(pairing, 4, now=1.9) == [(4, b"4")]


@pytest.mark.parametrize("camera_first", [True, False])
def test_after_a_jump_back_frames_pair_with_the_new_images(pairing, camera_first):
    for stamp in range(100, 110):
        image(pairing, stamp, now=0)
    released = image(pairing, 1, now=0) if camera_first else []
    pairing.follow_jump(108, 1)
    released += frame(pairing, 1, now=0)
    released += [] if camera_first else image(pairing, 1, now=0)
    assert released == [(1, b"1")]


def test_both_queues_are_bounded(pairing):
    for stamp in range(100):
        image(pairing, stamp, now=0)
    assert frame(pairing, 91, now=0) + frame(pairing, 92, now=0) == [(91, None), (92, b"92")]
    released = [pair for stamp in range(1000, 2000) for pair in frame(pairing, stamp, now=0)]
    assert len(released) > 1000 - MAX_WAITING_FRAMES
