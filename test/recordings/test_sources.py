from pathlib import Path

import cv2
import numpy as np
import pytest
from recorded import Types, g2mot, refusal, walking, write_sequence

from g2mot_ros.recordings.video import Video, video_writer


@pytest.fixture(autouse=True)
def _set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sequence("set/train/a", frames=8)
    write_sequence("set/train/b", frames=8, seed=1)


def test_a_set_of_sequences_and_bags_gets_a_file_for_each():
    types = Types()
    types.write("set/c", walking(types, range(8)))
    assert g2mot("track set -o out -o bags/{name}.mcap") == g2mot("track set/train/b -o b.txt") == 0
    assert sorted(map(str, Path("bags").rglob("*.*"))) == ["bags/c.mcap", "bags/train/a.mcap", "bags/train/b.mcap"]
    assert Path("out/train/b.txt").read_text() == Path("b.txt").read_text() != Path("out/train/a.txt").read_text()


def test_one_bad_bag_is_reported_and_the_rest_finish(capsys):
    Path("set/train/aa.mcap").write_text("not a bag")
    assert g2mot("track set/train -o out") == 2
    assert "error: aa: set/train/aa.mcap is not a .mcap bag" in capsys.readouterr().err
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.txt", "b.txt"]


@pytest.mark.parametrize("source", ["clip.mp4", "pictures"])
def test_a_video_or_an_image_folder_takes_a_detections_file(source, capsys):
    Path("pictures").mkdir()
    with Path("clip.mp4").open("wb") as file, video_writer(file, 5) as video:
        for number in range(10):
            video.add(image := np.full((48, 64, 3), 20 * number, np.uint8))
            cv2.imwrite(f"pictures/{number}.png", image)
    assert "add --detections FILE" in refusal(f"track {source} -o out.mp4", capsys)
    assert g2mot(f"track {source} --detections set/train/a/det/det.txt -o out.mp4") == 0
    assert [image[40, 5].mean() for image in Video(Path("out.mp4"))] == pytest.approx(range(0, 200, 20), abs=9)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("track set -o one.txt", "cannot hold several recordings"),
        ("track set -o out --detections set/train/a/det/det.txt", "cannot serve several"),
        ("track set/train/a set/train/a -o out", "2 recordings are named a"),
        ("track set -o out --jobs 2 --scheduler tcp://127.0.0.1:1", "--jobs and --scheduler|pip install"),
        ("track set/train/a -o out.txt --set stream.kept=1", "stream.kept_images"),
        ("convert set -o out.mcap", "give one sequence"),
        ("convert set/train/a -o out.bag", "must end in .mcap"),
    ],
)
def test_choices_that_cannot_be_met_are_refused(line, cause, capsys):
    said = refusal(line, capsys)
    assert any(part in said for part in cause.split("|"))
    assert [path.name for path in Path().iterdir()] == ["set"]
