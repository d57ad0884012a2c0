from pathlib import Path

import numpy as np
import pytest
from recorded import ARRAY, ARRAY_3D, evaluated, g2mot, refusal
from sensors import types
from yard import Yard, assert_same_tracks, cuboids_message, recorded_messages, write_bag

WALKERS = [(5, 1, 0, -0.5), (-5, -1, 0, 0.5)]
FIXED = "--set fixed_frame=odom"
FLOOR = f"{FIXED} --set stream.ground_plane=true"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tracked(options, topic="/tracks_3d", kind=ARRAY_3D):
    assert g2mot(f"track bag -o out.mcap {options}") == 0
    return [types().store.deserialize_cdr(each, kind) for each in recorded_messages(Path("out.mcap"))[topic]]


def test_a_lone_topic_of_3d_boxes_needs_only_the_fixed_frame(capsys):
    yard = Yard(WALKERS, ("lidar",))
    write_bag("bag", yard.events(truth=True))
    assert_same_tracks(tracked(FIXED), yard.by_library())
    assert "fixed_frame" in refusal("track bag -o out.mcap", capsys)
    assert "fixed_frame" in refusal("track bag -o out.mcap --detections /lidar/detections", capsys)
    assert "give an .mcap" in refusal(f"track bag -o out.txt {FIXED}", capsys)
    assert "no frame named 'map'" in refusal("track bag -o out.mcap --set fixed_frame=map", capsys)
    assert "--depth does not apply" in refusal(f"track bag -o out.mcap {FIXED} --depth x", capsys)


def test_several_sensors_are_found_or_named_as_for_the_node():
    yard = Yard(WALKERS)
    write_bag("bag", yard.events())
    assert_same_tracks(tracked(FLOOR), yard.by_library())
    parameters = "{fixed_frame: odom, sensors: [eye], sensors.eye.detections: /rear/detections}"
    Path("node.yaml").write_text(f"g2mot_world: {{ros__parameters: {parameters}}}")
    options = "--config node.yaml --set stream.ground_plane=true"
    assert_same_tracks(tracked(options), Yard(WALKERS, ("rear",)).by_library())
    assert len(tracked(f"{options} --live", "/tracks_3d/live")) == 1 + int(1.9 * 30)


def test_a_camera_has_the_topics_with_its_frame_id_and_doubt_is_refused(capsys):
    yard = Yard(WALKERS, ("front", "rear"), frames=5)
    events = sorted(yard.pictures("front") + yard.depths("rear") + yard.events(), key=lambda each: each[0])
    write_bag("bag", events)
    assert len(tracked(FLOOR)) == 10
    (note,) = capsys.readouterr().err.splitlines()
    assert "sensors.front.image=/front/image" in note and "sensors.rear.depth=/rear/depth" in note
    write_bag("blind", [each for each in events if each[1] != "rear/camera_info"])
    assert "no camera_info with the frame_id of /rear/detections" in refusal(f"track blind -o x.mcap {FLOOR}", capsys)


def test_a_person_keeps_one_id_from_the_front_camera_through_a_blind_side_to_the_rear_one():
    yard = Yard([(6, 1.5, -1.5, 0)], ("front", "rear"), frames=80, drives=False)
    write_bag("bag", yard.events())
    assert sum(not (len(yard.boxes("front", at)) or len(yard.boxes("rear", at))) for at in yard.times) > 25
    for camera in yard.sensors:
        answers = tracked(FLOOR, f"/{camera}/tracks", ARRAY)
        assert len(answers) == 80 and {each.id for answer in answers for each in answer.detections} == {"1"}


def test_eval_scores_by_distance_on_the_floor_and_gives_statistics_without_truth(capsys):
    pytest.importorskip("trackeval")
    yard = Yard([(5, 1, 0, 0)], ("lidar",), frames=50, drives=False)
    write_bag("bare", yard.events())
    found = evaluated(f"bare {FIXED}")
    assert (found["overall"], found["tracks"][0]["tracks"], found["timing"][0]["frames"]) == ([], 1, 50)
    assert "world.max_late_s" in next(iter(found["settings"].values()))
    write_bag("exact", yard.events(truth=True))
    exact = evaluated(f"exact {FIXED}")["overall"][0]
    assert exact["HOTA"] > 90 and exact["IDSW"] == 0
    for name, off_m, thresholds_met in (("near", 0.95, 10), ("far", 1.05, 9)):  # of HOTA's 19
        box = [5 + off_m, 1, 7, 1, 1, 1, 0]
        truth = [(at, "truth", cuboids_message(at, box, "odom", ["a"])) for at in yard.times]
        write_bag(name, sorted(yard.events() + truth, key=lambda each: each[0]))
        scores = evaluated(f"{name} {FIXED}")["overall"][0]
        assert (scores["IDF1"] > 90) == (off_m < 1)
        np.testing.assert_allclose(scores["HOTA"], exact["HOTA"] * thresholds_met / 19, atol=0.1)
    assert "--export is for tracks in an image" in refusal(f"eval exact {FIXED} --export out", capsys)


def test_one_camera_is_still_tracked_in_its_image_when_the_bag_also_has_3d_boxes():
    write_bag("bag", Yard(WALKERS, ("lidar", "front")).events())
    assert any(message.detections for message in tracked(FIXED, "/tracks", ARRAY))
