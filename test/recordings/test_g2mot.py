import json
from pathlib import Path

import pytest
from recorded import evaluated, g2mot, refusal, walkers, write_rows

from g2mot_ros.recordings.g2mot import read_annotations

FRAMES = range(1, 11)


def query(number, kind, caption, **more):
    return {
        "id": number,
        "video_id": 1,
        "is_eval": True,
        "type": kind,
        "superset_idx": -1 if kind == "superset" else 1,
        "class_name": "goat",
        "synonyms": ["kid"],
        "definition": "a horned animal",
        "attributes": caption.split()[1:],
        "track_path": f"hill/query_0{number}.txt",
        "caption": caption,
    } | more


VIDEOS = [{"id": 1, "video_path": "videos/hill"}]
QUERIES = [query(1, "superset", "goat"), query(2, "subset", "goat above"), query(3, "subset", "goat", is_eval=False)]
TEXT = json.dumps({"videos": VIDEOS, "tracking_queries": QUERIES}, indent=1)


@pytest.fixture(autouse=True)
def _data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set.json").write_text(TEXT)
    for number, ids in ((1, (1, 2)), (2, (1,)), (3, (2,))):
        write_rows(f"hill/query_0{number}.txt", [(n, *x, 1, 1, 1) for n in FRAMES for x in walkers(n) if x[0] in ids])
        write_rows(f"ours/hill/query_0{number}.txt", [(n, *x, 0.9) for n in FRAMES for x in walkers(n)])


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace('"videos":', '"video":').replace("tracking_queries", "tracking_query"),
        "\ufeff" + TEXT.replace("\n", "\r\n").replace("/", "\\\\"),
        TEXT.replace("false", '"False"').replace('"id": 1', '"ID": "1"').replace('"subset"', '"Subset"'),
    ],
    ids=["singular", "windows", "typed"],
)
def test_every_spelling_reads_the_same(text):
    expected = [(x.name, x.tracks, x.query.type, x.query.is_eval) for x in read_annotations(Path("set.json"))]
    assert expected[2] == ("hill/query_03", Path("hill/query_03.txt"), "subset", False)
    Path("set.json").write_text(text, encoding="utf-8")
    assert [(x.name, x.tracks, x.query.type, x.query.is_eval) for x in read_annotations(Path("set.json"))] == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"video_id": 1', '"video_id": 9', "no video has that id"),
        ('"superset"', '"all"', "tracking_queries[0].type"),
        ('"track_path"', '"path"', "tracking_queries[0].track_path: field required"),
        ('"is_eval": false', '"is_eval": "maybe"', "not 'maybe'"),
        ('"videos":', '"video": [], "videos":', "both videos and video"),
        ('"caption": "goat above"', '"caption": "a", "caption": "b"', "'caption' twice"),
        ('"kid"', '"kid",', "line "),
        ("true", "false", "no query with is_eval"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(old, new, cause, capsys):
    Path("set.json").write_text(TEXT.replace(old, new))
    assert cause in refusal("stats set.json" if old != "true" else "track set.json -o out --detections ours", capsys)


def test_a_track_path_cannot_lead_an_output_out_of_its_folder():
    Path("set.json").write_text(TEXT.replace("hill/query_01", "/../../x/query_01"))
    assert read_annotations(Path("set.json"))[0].name == "x/query_01"


@pytest.mark.parametrize(
    "option", ["--tracks ours", "--detections ours --preset sort --set lifecycle.detection_share=1"]
)
def test_each_query_for_evaluation_is_scored_on_its_own_truth(option):
    pytest.importorskip("trackeval")
    found = evaluated(f"set.json {option}")
    rows = [(row["recording"], row["caption"], row["DetA"]) for row in found["recordings"]]
    assert rows == [("hill/query_01", "goat", 100), ("hill/query_02", "goat above", 50)]
    assert [(row["type"], row["FP"]) for row in found["query_types"]] == [("superset", 0), ("subset", 10)]


def test_a_subset_counts_from_zero_if_its_superset_does():
    pytest.importorskip("trackeval")
    write_rows("hill/query_01.txt", [(n - 1, *x, 1, 1, 1) for n in FRAMES for x in walkers(n)])
    write_rows("hill/query_02.txt", [(n - 1, *walkers(n)[0], 1, 1, 1) for n in FRAMES[4:]])
    write_rows("ours/hill/query_02.txt", [(n, *walkers(n)[0]) for n in FRAMES[4:]])
    assert [row["HOTA"] for row in evaluated("set.json --tracks ours")["recordings"]] == [100, 100]


def test_statistics_count_a_subsets_objects_once():
    assert g2mot("stats set.json --json stats.json") == 0
    values = {row["quantity"]: row["value"] for row in json.loads(Path("stats.json").read_text())["overall"]}
    names = ("videos", "frames", "tracks", "boxes", "superset queries", "subset queries")
    assert [values[name] for name in names] == [1, 10, 2, 20, 1, 2]


def test_tracks_never_replace_a_querys_truth(capsys):
    truth = Path("hill/query_01.txt").read_text()
    assert g2mot("track set.json --detections ours --fps 10 --preset sort -o .") == 2
    assert "also an input" in capsys.readouterr().err
    assert Path("hill/query_01.txt").read_text() == truth
