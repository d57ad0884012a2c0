"""The world tracker's errors in metres on real detections, its plan views, and how its cost grows.

    python benchmarks/world.py errors DATA [--plans FOLDER]
    python benchmarks/world.py scaling

docs/world.md has the layout of DATA. Pedestrians and cyclists are simulated from the drives' labels.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation
from tables import print_table
from trackeval.metrics import HOTA

sys.path.append(str(Path(__file__).parents[1] / "test"))

from plaza import Thing, camera_pose, lidar_pose, outlines, solids

from g2mot_ros import Camera, WorldTracker

SOLID = ("x", "y", "z", "length", "width", "height", "yaw")
CHI_SQUARE_95 = 5.99  # with two degrees of freedom


def table(path):
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8"))


def columns(rows, names):
    return np.column_stack([rows[name].astype(float) for name in names]).reshape(-1, len(names))


def simulated(truth, random):
    """10 cm of noise, 5% on sizes, a fifth flipped, a tenth missed, and a weak false box in every frame."""
    boxes = columns(truth, SOLID)[random.random(len(truth)) > 0.1]
    boxes[:, :3] += random.normal(0, 0.1, (len(boxes), 3))
    boxes[:, 3:6] *= random.normal(1, 0.05, (len(boxes), 3))
    boxes[:, 6] += random.normal(0, 0.2, len(boxes)) + np.pi * (random.random(len(boxes)) < 0.2)
    false = [random.uniform(5, 40), random.uniform(-15, 15), -0.9, 0.8, 0.6, 1.7, 0]
    return np.vstack([boxes, false]), np.append(random.uniform(0.5, 1, len(boxes)), random.uniform(0.1, 0.4))


def drive(folder, source, stride):
    """Yields each frame's tracks, and the true ids and places. `source` is a detector, or a label to simulate."""
    world, truth, random = WorldTracker(), table(folder / "truth.csv"), np.random.default_rng(0)
    found = table(path) if (path := folder / f"detections/{source}.csv").exists() else None
    truth = truth[np.isin(truth["label"], [source] if found is None else ["car", "van"])]
    for row in table(folder / "poses.csv")[::stride] if len(truth) else ():
        frame = row["frame"]
        pose, here = np.eye(4), truth[truth["frame"] == frame]
        pose[:3, :3], pose[:3, 3] = Rotation.from_quat(list(row)[4:]).as_matrix(), list(row)[1:4]
        if found is None:
            boxes, scores = simulated(here, random)
        else:
            boxes, scores = columns(own := found[found["frame"] == frame], SOLID), own["score"]
        places = columns(here, SOLID[:3]) @ pose[:3, :3].T + pose[:3, 3]
        yield world.update_3d(boxes, scores, stamp=frame / 10, pose=pose), here["id"], places[:, :2]


def floor(folder, count=None):
    info, lenses = (json.loads((folder / name).read_text()) for name in ("info.json", "cameras.json"))
    world, found, truth = WorldTracker(), table(folder / "boxes.csv"), table(folder / "truth.csv")
    cameras = [(each, Camera(each["K"], each["width"], each["height"], each["distortion"])) for each in lenses[:count]]
    for frame, stamp in enumerate(info.get("times_s") or np.arange(info["frames"]) / info["rate_hz"]):
        own, here = found[found["frame"] == frame], truth[truth["frame"] == frame]
        for lens, camera in cameras:
            rows = own[own["camera"] == lens["name"]]
            given = {"sensor": lens["name"], "pose": lens["pose"], "camera": camera, "ground_height_m": 0.0}
            tracks = world.update_2d(columns(rows, ("x1", "y1", "x2", "y2")), rows["score"], stamp=stamp, **given)
        yield tracks, here["id"], columns(here, "xy")


def measured(runs):
    """Errors on the floor of the tracks within 1 m of a true object, their NEES, and HOTA by that distance."""
    errors, nees, parts = [], [], {}
    for number, frames in enumerate(filter(None, runs)):
        gaps = [tracks.boxes[:, :2] - places[:, None] for tracks, _, places in frames]
        distances = [np.linalg.norm(each, axis=2) for each in gaps]
        for (tracks, _, _), gap, distance in zip(frames, gaps, distances, strict=True):
            for true, own in zip(*linear_sum_assignment(distance.clip(max=1)), strict=True):
                if distance[true, own] < 1:
                    errors.append(distance[true, own])
                    nees.append(gap[true, own] @ np.linalg.solve(tracks.covariances[own, :2, :2], gap[true, own]))
        data = {"similarity_scores": [(1 - each / 2).clip(0) for each in distances]}
        for side, ids in (("gt", [each[1] for each in frames]), ("tracker", [each[0].ids for each in frames])):
            known = np.unique(np.concatenate(ids))
            data |= {f"{side}_ids": [np.searchsorted(known, each) for each in ids], f"num_{side}_ids": len(known)}
            data[f"num_{side}_dets"] = sum(map(len, ids))
        parts[number] = HOTA().eval_sequence(data)
    inside, hota = np.mean(np.less(nees, CHI_SQUARE_95)), HOTA().combine_sequences(parts)["HOTA"].mean()
    return [*(100 * np.percentile(errors, [50, 95])), float(np.mean(nees)), 100 * inside, 100 * hota]


def draw_plan(frames, path):
    import matplotlib.pyplot as plt

    rows = np.concatenate([np.column_stack([tracks.boxes[:, :2], tracks.ids]) for tracks, _, _ in frames])
    figure, axes = plt.subplots(figsize=(7, 5), layout="tight", subplot_kw={"aspect": "equal", "title": path.stem})
    axes.scatter(*np.concatenate([places for _, _, places in frames]).T, s=30, c="0.85")
    for number in np.unique(rows[:, 2]):
        axes.plot(*rows[rows[:, 2] == number, :2].T, ".-", markersize=2, linewidth=0.6)
    figure.savefig(path, dpi=80)
    plt.close(figure)


def errors(arguments):
    drives, rows = sorted(arguments.data.glob("lidar/*")), []
    sources = [*sorted({path.stem for each in drives for path in each.glob("detections/*")}), "pedestrian", "cyclist"]
    sets = {
        f"{source}, {10 // stride} Hz": [drive(each, source, stride) for each in drives]
        for source in sources
        for stride in (1, 5)
    }
    for folder in sorted(arguments.data.glob("cameras/*/*")):
        sets[f"{folder.parent.name} {folder.name}"] = [floor(folder)]
        sets[f"{folder.parent.name} {folder.name}, one camera"] = [floor(folder, 1)]
    for name, runs in sets.items():
        runs = [list(each) for each in runs]
        rows.append([name, *measured(runs)])
        if arguments.plans:
            arguments.plans.mkdir(exist_ok=True)
            draw_plan(next(filter(None, runs))[:120], arguments.plans / f"{name}.png")
    print_table(["Set", "Median, cm", "95%, cm", "Mean NEES", "Inside 95%, %", "HOTA"], rows, 1)


def frame_time_us(objects, cameras):
    """People walk on a grid, 3 m apart. The cameras all look down on the whole of it; with none, there is a lidar."""
    world, random, side, times = WorldTracker(), np.random.default_rng(0), int(np.ceil(objects**0.5)), []
    camera, middle = Camera([[3000, 0, 4000], [0, 3000, 4000], [0, 0, 1]], 8000, 8000), 1.5 * side
    eyes = [middle + 3 * side * np.array([np.cos(turn), np.sin(turn)]) for turn in np.arange(cameras)]
    poses = [camera_pose((*eye, 4 * side), (middle, middle, 0)) for eye in eyes]
    world.warm_up(images=False)
    for step in range(12):
        people, scores = [Thing(3 * (n % side) + step / 10, 3 * (n // side)) for n in range(objects)], np.ones(objects)
        views, boxes = (
            [outlines(people, pose, random, camera)[0] for pose in poses],
            solids(people, lidar_pose(), random),
        )
        start = time.process_time()
        for number, (pose, view) in enumerate(zip(poses, views, strict=True)):
            given = {"sensor": str(number), "pose": pose, "camera": camera, "ground_height_m": 0.0}
            tracks = world.update_2d(view, scores[: len(view)], stamp=step / 10, **given)
        if not cameras:
            tracks = world.update_3d(boxes, scores, stamp=step / 10, pose=lidar_pose())
        times.append(time.process_time() - start)
    return len(tracks), 1e6 * np.median(times[3:])


def scaling(_):
    sizes = [(20, 0), (200, 0), (2000, 0), (20, 4), (200, 4), (20, 40)]
    rows = [
        [objects, f"{cameras} cameras" if cameras else "lidar", *frame_time_us(objects, cameras)]
        for objects, cameras in sizes
    ]
    print_table(["Objects", "Sensors", "Tracks", "Microseconds a frame"], rows, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=("errors", "scaling"))
    parser.add_argument("data", type=Path, nargs="?", default=Path())
    parser.add_argument("--plans", type=Path, help="a folder for a plan view of each set")
    arguments = parser.parse_args()
    {"errors": errors, "scaling": scaling}[arguments.job](arguments)


if __name__ == "__main__":
    main()
