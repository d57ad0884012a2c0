import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from g2mot_ros import Tracker
from g2mot_ros.cli.main import run
from g2mot_ros.recordings.video import Video

FRAMES = 12
# Two objects that pass on different rows, as x, y, w, h.
BOXES = {n: np.array([[10 + 3 * n, 20, 30, 30], [120 - 3 * n, 70, 30, 30]]) for n in range(1, FRAMES + 1)}
DETECTIONS = "".join(f"{n},-1,{x},{y},{w},{h},0.9\n" for n, boxes in BOXES.items() for x, y, w, h in boxes)


@pytest.fixture(autouse=True)
def _sequence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("seq/det").mkdir(parents=True)
    Path("seq/det/det.txt").write_text(DETECTIONS)
    Path("seq/seqinfo.ini").write_text(f"[Sequence]\nframeRate=10\nseqLength={FRAMES}\nimWidth=160\nimHeight=120\n")


def track(line):
    return run(["track", *line.split()])


def test_text_holds_the_tracks_of_the_library():
    assert track("seq -o out.txt --preset ocsort") == 0
    tracker, expected = Tracker.from_preset("ocsort"), []
    for n, boxes in BOXES.items():
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        tracks = tracker.update(corners, [0.9, 0.9], stamp=(n - 1) / 10)
        for track_id, (x1, y1, x2, y2) in zip(tracks.ids, tracks.boxes, strict=True):
            expected.append([n, track_id, x1, y1, x2 - x1, y2 - y1, 0.9, -1, -1, -1])
    assert {row[1] for row in expected} == {1, 2}
    np.testing.assert_allclose(np.loadtxt("out.txt", delimiter=","), expected, atol=0.0051)


@pytest.mark.parametrize("grey", [None, 200])
def test_video_shows_the_tracks_on_the_pictures_or_on_a_backdrop(grey):
    Path("seq/img1").mkdir()
    for n in BOXES if grey else ():
        cv2.imwrite(f"seq/img1/{n:06}.jpg", np.full((120, 160, 3), grey, np.uint8))
    assert track("seq -o out.txt -o out.MP4") == 0
    video = Video(Path("out.MP4"))
    last = list(video)[-1].astype(int)
    assert (video.count, video.rate_hz, last.shape) == (FRAMES, 10, (120, 160, 3))
    assert last[115, 5] == pytest.approx([grey or 32] * 3, abs=6)
    colourful = np.ptp(last, axis=2) > 30
    assert colourful[10:52, 44:78].sum() > 50
    assert len(np.loadtxt("out.txt", delimiter=",")) >= 2 * (FRAMES - 2)


def test_bad_boxes_are_dropped_and_counted(capsys):
    Path("own.txt").write_text(DETECTIONS + "3,-1,nan,5,9,9,0.9\n4,-1,5,5,0,9,0.9\n5,-1,inf,5,-inf,9,0.9\n")
    assert track("seq -o clean.txt") == track("seq --detections own.txt -o out.txt") == 0
    assert "27 boxes (3 dropped as non-finite or empty" in capsys.readouterr().out
    assert Path("out.txt").read_text() == Path("clean.txt").read_text()


def test_a_lone_file_takes_its_rate_from_the_option_or_says_what_it_assumed(capsys):
    Path("own.txt").write_text(DETECTIONS)
    assert track("own.txt -o out.txt") == 0
    assert "30 Hz was assumed" in capsys.readouterr().err
    assert track("own.txt -o out.mp4 --fps 2.5") == 0
    assert (capsys.readouterr().err, Video(Path("out.mp4")).rate_hz) == ("", 2.5)


def test_set_overrides_the_settings_file():
    Path("node.yaml").write_text(
        "g2mot:\n  ros__parameters:\n    autostart: true\n    preset: bytetrack\n    lifecycle.birth_score: 0.95\n"
    )
    assert track("seq -o none.txt --config node.yaml") == 0
    assert track("seq -o some.txt --config node.yaml --set lifecycle.birth_score:=0.5") == 0
    assert Path("none.txt").read_text() == ""
    assert Path("some.txt").read_text().startswith("1,1,")


def test_a_terminal_gets_a_progress_bar_with_the_name_as_plain_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    Path("seq").rename("[bold]seq")
    assert track("[bold]seq -o out.txt") == 0
    shown = capsys.readouterr().err
    assert "[bold]seq" in shown
    assert f"{FRAMES}/{FRAMES}" in shown


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seq", "--output"),
        ("seq -o out.txt --colour", "--colour"),
        ("seq -o out.txt --fps fast", "--fps"),
        ("seq -o out.txt --fps 0", "frame rate is 0"),
        ("seq -o out.txt --fps nan", "frame rate is nan"),
        ("nowhere\x1b[31m -o out.txt", r"nowhere\x1b[31m does not exist"),
        ("seq/seqinfo.ini -o out.txt", "line 1"),
        ("seq -o out.txt --detections absent.txt", "absent.txt: No such file"),
        ("seq -o out.txt --config absent.yaml", "absent.yaml: No such file"),
        ("seq -o out.txt --preset [/best]", "bytetrack"),
        ("seq -o out.txt --set motion.alpha", "KEY=VALUE"),
        ("seq -o out.txt --set motion.colour=3", "motion.plugin"),
        ("seq -o out.txt -o out.avi", ".txt or .mp4"),
        ("seq -o out.txt -o seq/det/det.txt", "also an input"),
        ("seq -o seq/seqinfo.ini/out.txt", "cannot write"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_writes_nothing(capsys, line, message):
    assert track(line) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error
    assert [path.name for path in Path().iterdir()] == ["seq"]
    assert Path("seq/det/det.txt").read_text() == DETECTIONS


def test_a_failure_midway_names_the_frame_and_keeps_the_old_outputs(monkeypatch, capsys):
    monkeypatch.setattr("g2mot_ros.core.intake.MAX_BOXES", 5)  # the tracker's limit, and not the reader's
    Path("seq/det/det.txt").write_text(DETECTIONS + "7,-1,5,5,9,9,0.9\n" * 6)
    Path("out.txt").write_text("old")
    assert track("seq -o out.txt -o out.mp4") == 2
    assert "frame 7" in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["out.txt", "seq"]
    assert Path("out.txt").read_text() == "old"
