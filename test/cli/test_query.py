"""`--query` and `--detector`, with a real ONNX detector of coloured blocks."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
import street
from recorded import Types, evaluated, g2mot, refusal, stamp_of, write_rows
from rosbags import rosbag2
from rosbags.typesys import get_types_from_msg

from g2mot_ros.cli.main import run
from g2mot_ros.recordings.video import Video, video_writer

FRAMES = range(1, 13)


def rows_of(colours, number):
    """As (id, x, y, w, h)."""
    corners = enumerate(street.blocks((number - 1) / 10).items(), 1)
    return [(n, x, y, right - x, bottom - y) for n, (colour, (x, y, right, bottom)) in corners if colour in colours]


@pytest.fixture(autouse=True)
def _street(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("street").mkdir()
    for number in FRAMES:
        cv2.imwrite(f"street/{number}.png", street.picture((number - 1) / 10))


@pytest.fixture
def yolo(tmp_path):
    return f"--detector yolo --set detector.model={street.write_yolo(tmp_path / 'yolo.onnx')}"


def assert_follows(file, colour):
    rows = np.loadtxt(file, delimiter=",", ndmin=2)
    assert (rows[:, 0].tolist(), len(set(rows[:, 1]))) == (list(FRAMES), 1)
    np.testing.assert_allclose(rows[:, 2:6], [rows_of([colour], number)[0][1:] for number in FRAMES], atol=3)


@pytest.mark.parametrize("source", ["street --fps 10", "street.mp4", "bag"])
def test_pictures_alone_give_the_tracks_that_were_asked_for(yolo, source, capsys):
    pictures, types = [street.picture((number - 1) / 10) for number in FRAMES], Types()
    with Path("street.mp4").open("wb") as file, video_writer(file, 10) as video:
        for picture in pictures:
            video.add(picture)
    types.write("bag", [("/image", stamp_of(n), types.image(stamp_of(n), x)) for n, x in enumerate(pictures)])
    assert run([*f"track {source} {yolo} -o out.txt -o out.mp4 --query".split(), "red car"]) == 0
    assert_follows("out.txt", "red")
    assert Video(Path("out.mp4")).count == len(FRAMES)
    out, notes = capsys.readouterr()
    assert "3 ids, of which 1 answered a query" in out
    assert "'red car' is taken as: car, red" in notes


def test_a_class_that_the_detector_lacks_gives_an_empty_result_and_says_so(yolo, capsys):
    assert g2mot(f"track street {yolo} --query giraffe -o out.txt") == 0
    assert Path("out.txt").read_text() == ""
    assert "no class for 'giraffe'; it has car, fork, person" in capsys.readouterr().err


def test_a_bags_label_info_names_its_class_ids():
    types, kind = Types(), "vision_msgs/msg/LabelInfo"
    types.store.register(
        get_types_from_msg("uint16 class_id\nstring class_name", "vision_msgs/msg/VisionClass")
        | get_types_from_msg("std_msgs/Header header\nVisionClass[] class_map\nfloat32 threshold", kind)
    )
    names = [{"class_id": 300, "class_name": "car"}, {"class_id": 2, "class_name": "person"}]
    with rosbag2.Writer("bag", version=9) as writer:
        topic = writer.add_connection("/yolo/labels", kind, typestore=types.store)
        writer.write(topic, stamp_of(0), types.serialise(kind, 0, class_map=names))
        topic = writer.add_connection("/detections", "vision_msgs/msg/Detection2DArray", typestore=types.store)
        for number in FRAMES:
            rows = [("", *box, 0.9, 2 if n == 2 else 300) for n, *box in rows_of(street.PAINT, number)]
            writer.write(topic, stamp_of(number), types.boxes(stamp_of(number), rows))
    assert g2mot("track bag --query people -o out.txt") == 0
    assert_follows("out.txt", "green")


@pytest.fixture
def data_set():
    """In G2MOT's format: all cars, the red one, and some that only an open vocabulary could tell."""
    queries = []
    subsets = (([], ["red", "blue"], "car"), (["red"], ["red"], "red car"), (["for hire"], ["blue"], "car for hire"))
    for number, (attributes, colours, caption) in enumerate(subsets, 1):
        write_rows(f"cars/query_{number}.txt", [(n, *row, 1, 1, 1) for n in FRAMES for row in rows_of(colours, n)])
        kind = {"type": "subset", "superset_idx": 1} if attributes else {"type": "superset", "superset_idx": -1}
        words = {
            "class_name": "car",
            "synonyms": ["auto"],
            "definition": "vehicle with four wheels",
            "caption": caption,
        }
        files = {"id": number, "video_id": 1, "is_eval": True, "track_path": f"cars/query_{number}.txt"}
        queries.append(files | kind | words | {"attributes": attributes})
    Path("set.json").write_text(
        json.dumps({"videos": [{"id": 1, "video_path": "street"}], "tracking_queries": queries})
    )


def test_a_g2mot_data_set_is_tracked_and_scored_for_each_query_and_prompt_form(yolo, data_set):
    pytest.importorskip("trackeval")
    assert g2mot(f"track set.json {yolo} --fps 10 -o out") == 0
    assert len(list(Path("out").rglob("*.txt"))) == 9
    assert_follows("out/definition/cars/query_2.txt", "red")
    direct = evaluated(f"set.json {yolo} --fps 10 --report report.html")
    # Of the subsets' 24 boxes, the 12 of the car for hire cannot be told from labels and colours.
    expected = {
        (kind, form): (idf1, 0, missed)
        for kind, idf1, missed in (("superset", 100, 0), ("subset", 66.667, 12))
        for form in ("caption", "attributes", "definition")
    }
    for found in (direct, evaluated("set.json --tracks out --fps 10")):
        assert {(x["type"], x["prompt"]): (x["IDF1"], x["FP"], x["FN"]) for x in found["query_types"]} == expected
    assert any("'for hire' cannot be judged" in note for note in direct["notes"]["caption/cars/query_3"])
    assert [row["prompt"] for row in evaluated(f"set.json {yolo} --prompt record")["overall"]] == ["record"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("street --query=", "the query is empty"),
        (f"street --query {'x' * 501}", "501 characters, and the limit is 500"),
        ("street --detector detrr", "valid: auto, detr, grounding_dino, yolo, none"),
        ("street --detector grounding_dino", "add --query"),
        ("street --query car --detector none", "add --detections FILE or --detector NAME"),
        ("street --query car --set detector.model=street", "has no tokenizer.json"),
        ("street --detector yolo --detections cars/query_1.txt", "exclude each other"),
        ("cars/query_1.txt --detector yolo", "has no pictures"),
        ("street --query car --set grounding.labels=nowhere.txt", "neither coco"),
        ("street --prompt caption", "goes with a G2MOT annotation file"),
        ("set.json --query car", "brings its own queries"),
        ("set.json --prompt poem", "valid: caption, attributes, definition, record"),
    ],
    ids=range(12),
)
def test_bad_input_is_refused_in_one_line(data_set, arguments, cause, capsys):
    assert cause in refusal(f"track {arguments} -o out.txt", capsys)
    assert not Path("out.txt").exists()


class BrokenHub(BaseHTTPRequestHandler):
    """Gives a login page in place of every file, as a hotel's network does."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        for name, value in {"X-Repo-Commit": "a" * 40, "ETag": '"b"', "Content-Length": "6"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"<html>")

    def log_message(self, *_):
        pass


def test_the_hub_is_asked_only_when_needed_and_its_failures_are_one_line(tmp_path):
    pytest.importorskip("huggingface_hub")
    write_rows("boxes.csv", ["frame x y w h label".split(), (1, 5, 5, 20, 20, "car")])  # noqa: SIM905

    def track(arguments, **more):
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": "hub", "HF_HUB_CACHE": "hub"}
        own |= {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-c", "from g2mot_ros.cli.main import main; main()", "track", *arguments.split()]
        done = subprocess.run(command, env=os.environ | own | more, capture_output=True, text=True)
        return done.returncode, done.stderr.splitlines()

    with HTTPServer(("127.0.0.1", 0), BrokenHub) as hub:
        hub.asked = []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        assert track("boxes.csv --query cars -o cars.txt")[0] == 0
        assert not hub.asked
        status, (line,) = track("street --query car -o out.txt", HF_HUB_OFFLINE="1")
        assert (status, "cannot download" in line, "name a local folder" in line) == (2, True, True)
        status, (line,) = track("street --query car -o out.txt")
        hub.shutdown()
    assert any("onnx-community/grounding-dino-tiny-ONNX" in path for path in hub.asked)
    assert (status, "delete or replace it" in line, Path("out.txt").exists()) == (2, True, False)
    assert Path(line.split("cannot load ")[1].split(" as ")[0]).read_bytes() == b"<html>"
