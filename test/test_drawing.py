import numpy as np

from g2mot_ros.drawing import Drawing, colour_of

BLACK = np.zeros((120, 200, 3), np.uint8)


def draw(drawing, boxes, label=""):
    return drawing.draw(BLACK, np.full(len(boxes), 7), np.array(boxes, float).reshape(-1, 4), [label] * len(boxes))


def test_a_box_is_outlined_in_its_colour_on_a_copy():
    picture = draw(Drawing(), [[50, 40, 150, 100]])
    np.testing.assert_allclose(picture[100, 120], colour_of(7), rtol=0.15)
    assert not picture[60:90, 110:140].any()
    assert not BLACK.any()


def test_a_trail_follows_a_track_and_is_forgotten():
    drawing = Drawing()
    draw(drawing, [[10, 60, 30, 80]])
    assert draw(drawing, [[160, 60, 180, 80]])[70, 90].any()
    for _ in range(50):
        assert not draw(drawing, []).any()
    assert not draw(drawing, [[10, 60, 30, 80]])[70, 90].any()


def test_a_huge_box_with_any_label_still_gets_its_tag():
    assert draw(Drawing(), [[-1e300, -1e300, 1e300, 1e300]], "猫 <b>\n" * 1000)[:10, :10].any()
