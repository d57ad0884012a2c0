import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from recorded import Types, evaluated, g2mot, refusal, stamp_of, walkers, walking, write_rows, write_sequence

from g2mot_ros.evaluation import scores, switches
from g2mot_ros.evaluation.judging import judge
from g2mot_ros.recordings.objects import Objects

trackeval = pytest.importorskip("trackeval")

FRAMES = range(1, 21)
TRUTH = [(n, *row, 1, 1, 1) for n in FRAMES for row in walkers(n)]
TRACKS = [(n, *row, 0.9) for n in FRAMES for row in walkers(n)]
MEASURES = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW")


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scored(truth, tracks, info=""):
    write_rows("seq/gt/gt.txt", truth)
    write_rows("tracks.txt", tracks)
    Path("seq/seqinfo.ini").write_text(f"frameRate=10\nseqLength=20\n{info}")
    return evaluated("seq --tracks tracks.txt")["overall"][0]


def by_trackeval(root, tracker, sequence, preprocess=False):
    """TrackEval's own reader and rules for MOTChallenge folders."""
    folders = {"GT_FOLDER": f"{root}/gt", "TRACKERS_FOLDER": f"{root}/trackers", "SEQ_INFO": {sequence: None}}
    config = folders | {"SKIP_SPLIT_FOL": True, "DO_PREPROC": preprocess, "PRINT_CONFIG": False}
    dataset = trackeval.datasets.MotChallenge2DBox(config)
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(tracker, sequence), "pedestrian")
    return 100 * trackeval.metrics.HOTA().eval_sequence(data)["HOTA"].mean()


def test_one_switch_halfway_scores_as_worked_out_by_hand():
    found = scored(TRUTH, [(n, 9 if name == 1 and n > 10 else name, *rest) for n, name, *rest in TRACKS])
    assert [found[name] for name in MEASURES] == pytest.approx([100 * 0.75**0.5, 100, 75, 97.5, 75, 1], abs=0.001)


@pytest.mark.parametrize(
    ("info", "kind", "false_tracks"),
    [
        ("", 3, 0),
        ("benchmark=MOT17", 8, 0),
        ("benchmark=MOT17", 3, 20),
        ("name=MOT17-02-SDP", 6, 20),
        ("name=MOT20-01", 6, 0),
    ],
)
def test_a_track_on_a_distractor_is_not_judged(info, kind, false_tracks):
    extra = [(n, 3, 300, 300, 50, 50) for n in FRAMES]
    found = scored([*TRUTH, *((*row, 0, kind, 1) for row in extra)], [*TRACKS, *((*row, 1) for row in extra)], info)
    assert (found["FP"], found["FN"]) == (false_tracks, 0)


def test_ignore_regions_and_kittis_least_height_spare_only_unmatched_tracks():
    extra = [(1, 5, 300, 300, 50, 50, 1), (2, 5, 300, 300, 50, 50, 1), (3, 6, 500, 500, 50, 20, 1)]
    write_rows("seq/gt/ignore.txt", [(1, 290, 290, 50, 90), (-1, 0, 0, 100, 60)])
    assert [scored(TRUTH, TRACKS + extra, info)[key] for info in ("", "benchmark=KITTI") for key in ("FP", "FN")] == [
        2,
        0,
        1,
        0,
    ]


def test_mot17s_rules_give_what_trackevals_own_reader_gives():
    write_sequence("root/gt/seq", info="benchmark=MOT17")
    truth = np.loadtxt("root/gt/seq/gt/gt.txt", delimiter=",")
    truth[truth[:, 1] == 1, 6:8], truth[truth[:, 1] == 2, 6:8] = (0, 7), (0, 3)
    write_rows("root/gt/seq/gt/gt.txt", truth.tolist())
    assert g2mot("track root/gt/seq -o root/trackers/ours/data/seq.txt") == 0
    found = evaluated("root/gt --tracks root/trackers/ours/data")["overall"][0]
    assert 20 < found["HOTA"] == pytest.approx(by_trackeval("root", "ours", "seq", preprocess=True), abs=0.001)


def test_a_converted_bag_scores_as_its_sequence_does():
    write_sequence("seq", info="benchmark=KITTI")
    truth = np.loadtxt("seq/gt/gt.txt", delimiter=",")
    truth[truth[:, 1] == 1, 6] = 0
    write_rows("seq/gt/gt.txt", truth[truth[:, 1] != 2].tolist())
    write_rows("seq/gt/ignore.txt", [(n, 0, 0, 999, 999) for n in range(1, 15)])
    assert g2mot("convert seq -o seq.mcap") == g2mot("track seq.mcap -o tracks.mcap --preset sort") == 0
    expected = evaluated("seq --preset sort")["overall"][0]
    assert expected["FP"] > 5
    assert evaluated("seq.mcap --preset sort")["overall"][0] == expected
    assert evaluated("seq.mcap --tracks tracks.mcap")["overall"][0] == expected | {"tracker": "given"}


def test_each_class_is_scored_and_exported_as_class_1_with_frames_from_1():
    types, messages = Types(), []
    for n in FRAMES:
        truth = [
            (f"#{name}", *box, 0, label) for (name, *box), label in zip(walkers(n), ("cat", "../dog"), strict=True)
        ]
        tracks = truth if n > 5 else [truth[0], (*truth[1][:-1], "cat")]
        messages += [
            (topic, stamp_of(n), types.boxes(stamp_of(n), x)) for topic, x in (("/gt", truth), ("/out", tracks))
        ]
    types.write("run", messages)
    found = evaluated("run --truth /gt --tracks /out --export files")
    assert found["overall"][0]["HOTA"] == 100
    assert [(row["class"], row["FP"], row["FN"]) for row in found["classes"]] == [("../dog", 0, 5), ("cat", 5, 0)]
    for row, folder in zip(found["classes"], sorted(Path("files").iterdir()), strict=True):
        assert row["HOTA"] == pytest.approx(by_trackeval(folder, "given", "run"), abs=0.001)
    assert Path("files/cat/gt/run/frames.csv").read_text().splitlines()[1] == "1,1,1800000000,100000000"


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{n - 1},{i},{x},{y},{w},{h},1,-1,-1,-1\n" for n, i, x, y, w, h, *_ in TRUTH),
        "".join(f"{n} {i} {x} {y} {w} {h}\r\n" for n, i, x, y, w, h, *_ in reversed(TRUTH)),
        "".join(f"{n},{i},{x},{y},{w},{h},1,{x / 7:.3f},{y / 7:.3f},0\n" for n, i, x, y, w, h, *_ in TRUTH),
        "Label;Track ID;Frame;x1;y1;x2;y2\n"
        + "".join(f"big cat;{i};{n};{x};{y};{x + w},0;{y + h}\n" for n, i, x, y, w, h, *_ in TRUTH),
    ],
    ids=["from 0 with no class", "six columns", "MOT15", "spreadsheet"],
)
def test_truth_in_any_usual_form_scores_the_same(text):
    Path("truth.txt").write_text(text)
    write_rows("tracks.txt", TRACKS[:-8])
    found = evaluated("tracks.txt --truth truth.txt --tracks tracks.txt")
    assert [(row["DetA"], row["FN"]) for row in found["classes"]] == [(80, 8)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((3, 1, 0, 0, 9, 9), "already has a box with this id"),
        ((3, -1, 0, 0, 9, 9), "marks a detection"),
        ((3, 1.5, 0, 0, 9, 9), "whole number"),
        ((3, 5, "nan", 0, 9, 9), "not finite"),
        ((3, 5, 0, 0, -9, 9), "negative width"),
        ((21, 5, 0, 0, 9, 9), "past the sequence's 20 frames"),
    ],
)
def test_truth_that_cannot_be_scored_is_refused_with_its_line(row, cause, capsys):
    scored(TRUTH, TRACKS)
    write_rows("seq/gt/gt.txt", [*TRUTH, (*row, 1, 1, 1)])
    said = refusal("eval seq --tracks tracks.txt", capsys)
    assert "line 41" in said
    assert cause in said


def test_presets_compare_on_the_same_thinned_frames():
    write_sequence("seq", frames=400)
    found = evaluated("seq --preset sort --preset bytetrack --rate 5")
    assert [(row["tracker"], row["frames"], row["rate_hz"]) for row in found["timing"]] == [
        ("sort", 200, 5),
        ("bytetrack", 200, 5),
    ]
    assert found["overall"][1] == evaluated("seq --preset bytetrack --rate 5")["overall"][0]
    assert found["overall"][1]["DetA"] > 60, "frames that were left out are not misses"
    lossy = evaluated("seq --drop 0.4")["timing"][0]
    assert lossy["frames"] == pytest.approx(240, abs=40)
    assert 1.5 < (400 - lossy["frames"]) / lossy["gaps"] < 2.6, "runs last about 0.2 s"


def test_without_truth_it_tells_rates_gaps_pairing_and_fragments(capsys):
    types, frames = Types(), [*range(1, 21), *range(26, 46)]
    images = [("/image", stamp_of(n), types.image(stamp_of(n), np.zeros((8, 8, 3), np.uint8))) for n in frames[10:]]
    tracks = []
    for n in frames:
        (_, *first), (_, *second) = walkers(n)
        rows = [("a" if n < 10 else "b", *first, 1, ""), ("c", *second, 1, "")]
        tracks.append(("/tracks", stamp_of(n), types.boxes(stamp_of(n), rows[: 1 if n == 30 else 2])))
    types.write("run", sorted([*images, *tracks, *walking(types, frames)], key=lambda message: message[1]))
    found = evaluated("run --tracks /tracks --preset deepsort")
    timing, given = found["timing"][1], found["tracks"][0]
    keys = ("frames", "gaps", "longest_interval_s", "paired_percent", "boxes_per_frame", "delay_median_ms")
    assert [timing[key] for key in keys] == [40, 1, 0.6, 75, 2, 20]
    assert [given[key] for key in ("tracks", "median_track_s", "interruptions", "handovers")] == [3, 3.6, 1, 1]
    assert found["overall"] == []
    assert "handovers" in capsys.readouterr().out


def test_a_bag_without_stamps_is_timed_by_its_recorder():
    types = Types()
    types.write("run", [("/detections", stamp_of(n), types.boxes(0, [])) for n in FRAMES])
    timing = evaluated("run")["timing"][0]
    assert (timing["frames"], timing["rate_hz"], timing["delay_median_ms"]) == (20, 10, None)


def test_only_frames_with_a_truth_message_are_scored(capsys):
    types = Types()
    truth = [("/truth", stamp_of(n), types.boxes(stamp_of(n), [(*x, 1, 7) for x in walkers(n)])) for n in (8, 12)]
    types.write("run", [*walking(types, FRAMES), *truth])
    assert evaluated("run --preset sort")["overall"][0]["MOTA"] == 100
    assert "only the 2 of 20 frames" in capsys.readouterr().err
    assert "has a box with no id" in refusal("eval run --truth /detections", capsys)


@pytest.mark.parametrize("seed", range(10))
def test_the_switches_found_are_as_many_as_trackeval_counts(seed):
    rng = np.random.default_rng(seed)

    def crowd():
        frames, ids = np.nonzero(rng.random((25, 4)) < 0.6)
        corners = rng.uniform(0, 12, (len(ids), 2))
        return Objects.of(frames + 1, ids, np.hstack([corners, corners + 30]), [""] * len(ids))

    truth, tracks = crowd(), crowd()
    judged = judge(truth, tracks, np.arange(1, 26))
    counted = scores.summary([scores.tally(truth, tracks, judged)])["IDSW"]
    assert len(list(switches.find_switches(truth, tracks, judged))) == counted > 0


@pytest.mark.parametrize(("objects", "tracks"), [(4, 9), (9, 4), (0, 3), (3, 0)])
def test_the_identity_measures_are_trackevals(objects, tracks):
    rng = np.random.default_rng(objects)
    truth, shown = (
        Objects.of(
            np.repeat(FRAMES, count),
            np.concatenate([rng.permutation(count + 2)[:count] for _ in FRAMES]),
            np.tile(rng.uniform(0, 12, (20 * count, 2)), 2) + np.array([0, 0, 20, 20]),
            [""] * 20 * count,
        )
        for count in (objects, tracks)
    )
    judged = judge(truth, shown, np.array(FRAMES))
    data = {"similarity_scores": [x.iou for x in judged], "num_gt_ids": objects + 2, "num_tracker_ids": tracks + 2}
    data |= {"gt_ids": [truth.ids[x.truth] for x in judged], "tracker_ids": [shown.ids[x.tracks] for x in judged]}
    data |= {"num_gt_dets": 20 * objects, "num_tracker_dets": 20 * tracks}
    assert scores.tally(truth, shown, judged)["Identity"] == trackeval.metrics.Identity().eval_sequence(data)


def test_many_short_tracks_and_one_long_label_take_little_memory():
    write_rows("seq/gt/gt.txt", [(n, i, 20 * i, 0, 10, 10) for n in range(1, 301) for i in range(10)])
    rows = [(n, 10 * n + i, 20 * i, 0, 10, 10, "a") for n in range(1, 301) for i in range(10)]
    write_rows("tracks.txt", [["frame,id,x,y,w,h,class"], (1, 0, 0, 50, 9, 9, "a" * 10_000), *rows])
    tracemalloc.start()
    found = evaluated("seq --tracks tracks.txt --fps 10")["overall"][0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["IDF1"] == pytest.approx(100 * 2 * 10 / (3000 + 3001), abs=0.001)
    assert peak < 60e6  # a square of the ids takes 72 MB, and the labels at one width 120 MB


@pytest.mark.parametrize(
    ("frames", "boxes", "renamed", "classes", "cause"),
    [
        (1, 5001, 0, 1, "25,000,000 pairs"),
        (21, 5000, 0, 1, "500,000,000 pairs"),
        (50, 100, 100, 1, "20,000,000 pairs"),
        (1, 201, 0, 201, "201 classes"),
    ],
)
def test_what_is_too_large_to_score_is_refused(frames, boxes, renamed, classes, cause, capsys):
    rows = [(n, renamed * n + i, i, 0, 9, 9, 1, i % classes) for n in range(1, frames + 1) for i in range(boxes)]
    write_rows("seq/gt/gt.txt", rows)
    assert cause in refusal("eval seq --tracks seq/gt/gt.txt", capsys)
