import pytest

from g2mot_ros.stream.timeline import LateMessage, Moment, Timeline

EPOCH = 1_800_000_000 * 10**9


def test_seconds_keep_every_nanosecond_of_a_wall_clock_stamp():
    timeline = Timeline(max_late_s=1)
    assert [timeline.place(EPOCH + step).seconds for step in (0, 1, 33_333_333)] == [0, 1e-9, 0.033333333]


def test_a_late_stamp_is_refused_and_changes_nothing():
    timeline = Timeline(max_late_s=1)
    timeline.place(EPOCH)
    with pytest.raises(LateMessage, match=r"0\.25 s before"):
        timeline.place(EPOCH - 250_000_000)
    assert timeline.place(EPOCH + 10**9) == Moment(1.0)


def test_a_long_step_back_starts_time_again():
    timeline = Timeline(max_late_s=1)
    timeline.place(EPOCH)
    assert timeline.place(5 * 10**9) == Moment(0.0, jumped_from_ns=EPOCH)
    assert timeline.place(7 * 10**9) == Moment(2.0)
