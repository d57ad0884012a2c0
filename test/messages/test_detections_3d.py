import numpy as np
import pytest
from recorded import ARRAY_3D
from scipy.spatial.transform import Rotation
from sensors import OPTICAL, header, serialised
from yard import cuboids_message

from g2mot_ros.messages.cdr import MessageError
from g2mot_ros.messages.detections_3d import decode_detections_3d

BOXES = [[1, 2, 3, 4, 2, 1.5, 0.7], [-5, 0, 1, 0.5, 0.6, 1.8, -3.0]]


def test_boxes_come_back_with_their_yaw_labels_and_ids():
    found = decode_detections_3d(cuboids_message(0, BOXES, ids=["a", ""]))
    np.testing.assert_allclose(found.boxes(), BOXES)
    assert (found.header.frame_id, found.labels, found.ids) == ("lidar", ["thing"] * 2, ["a", ""])
    assert found.scores.tolist() == [0.9] * 2


def test_the_best_result_counts_and_an_unset_orientation_is_no_turn():
    results = [{"hypothesis": {"class_id": name, "score": score}} for name, score in (("van", -2.0), ("car", -1.0))]
    found = decode_detections_3d(serialised(ARRAY_3D, header=header(0), detections=[{"results": results}, {}]))
    assert (found.labels, found.scores.tolist(), found.boxes()[:, 6].tolist()) == (["car", ""], [-1, 1], [0, 0])


def test_a_box_in_an_optical_frame_has_its_height_along_the_vertical():
    turn = Rotation.from_euler("y", 0.25).as_quat()  # about the axis that points down
    found = decode_detections_3d(cuboids_message(0, [1, 0.5, 8, 4, 1.5, 2, 0], quaternions=[turn]))
    np.testing.assert_allclose(found.boxes(OPTICAL[0]), [[8, -1, -0.5, 4, 2, 1.5, -np.pi / 2 - 0.25]])


def test_a_message_that_is_cut_anywhere_is_refused_and_one_with_a_wrong_byte_does_no_harm():
    message = cuboids_message(0, BOXES, ids=["a", "b"])
    for at in range(len(message)):
        with pytest.raises(MessageError):
            decode_detections_3d(message[:at])
        try:
            found = decode_detections_3d(message[:at] + b"\xff" + message[at + 1 :])
        except MessageError:
            continue
        assert len(found.boxes()) == len(found.labels) == len(found.ids)
